import { Bell, Inbox, LogOut, SquarePen } from "lucide-react";
import type { ReactElement } from "react";
import type { Info } from "../../../src/client/index.js";
import { useIsOperator } from "../api/rights.js";
import { signOut } from "../api/session.js";
import { Allowed } from "../components/allowed.js";
import { Button, IconButton } from "../components/button.js";
import { toastError } from "../components/toasts.js";
import { href, navigate } from "../lib/router.js";
import { ROUTES } from "./routes.js";
import { ThemeButton } from "./theme.js";
import { ThreadList } from "./thread-list.js";

export function startNewThread(): void {
  navigate("#/");
  document.querySelector<HTMLElement>(".home textarea")?.focus();
}

export function Brand(): ReactElement {
  return (
    <a className="brand" href="#/">
      <img src="logo.svg" alt="" width={22} height={22} />
      Longrein
    </a>
  );
}

interface LinkProps {
  path: string;
  /** How many approvals are pending. */
  waiting: number;
  onLeave?: () => void;
}

export function ApprovalsLink({ path, waiting, onLeave }: LinkProps): ReactElement {
  return (
    <a
      className="nav-link"
      href={href(["approvals"])}
      aria-current={path === "/approvals" ? "page" : undefined}
      onClick={onLeave}
    >
      <Inbox />
      <span className="grow">Approvals</span> {waiting > 0 && <span className="count">{waiting}</span>}
    </a>
  );
}

export function Sidebar({ info, path, waiting, onLeave }: Required<LinkProps> & { info: Info }): ReactElement {
  const isOperator = useIsOperator();
  return (
    <nav className="sidebar" aria-label="Main">
      <Brand />
      <Allowed to="run">
        <Button
          icon={SquarePen}
          onClick={() => {
            onLeave();
            startNewThread();
          }}
        >
          New thread
        </Button>
      </Allowed>
      <ApprovalsLink path={path} waiting={waiting} onLeave={onLeave} />
      <ThreadList path={path} onLeave={onLeave} />
      <div className="sections">
        {ROUTES.map(
          ({ pattern, section }) =>
            section &&
            !(section.forOperator && !isOperator) &&
            !(section.spansWorkspaces && info.caller.limitedTo?.includes("workspaces")) && (
              <a
                key={pattern}
                className="nav-link"
                href={`#${pattern}`}
                aria-current={path.startsWith(pattern) ? "page" : undefined}
                onClick={onLeave}
              >
                <section.icon />
                {section.label}
              </a>
            ),
        )}
      </div>
      <div className="account">
        <a
          className="grow truncate"
          href={href(["access"])}
          title={`Sessions and access. Longrein ${info.version}. Scopes: ${info.caller.scopes.join(", ")}`}
          onClick={onLeave}
        >
          <small>Signed in as {info.caller.person?.displayName ?? info.caller.name}</small>
        </a>
        <IconButton
          small
          label="Notifications"
          icon={Bell}
          onClick={() => {
            navigate(href(["notifications"]));
            onLeave();
          }}
        />
        <ThemeButton />
        <IconButton small label="Sign out" icon={LogOut} onClick={() => signOut().catch(toastError)} />
      </div>
    </nav>
  );
}
