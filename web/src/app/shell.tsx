import { Menu, SquarePen, X } from "lucide-react";
import { type ReactElement, useEffect, useRef, useState } from "react";
import type { Info } from "../../../src/client/index.js";
import { followActivity } from "../api/activity.js";
import { usePendingApprovals } from "../api/queries.js";
import { leaveWith } from "../api/session.js";
import { Allowed } from "../components/allowed.js";
import { Button, IconButton } from "../components/button.js";
import { Modal } from "../components/dialog.js";
import { ErrorBoundary } from "../components/error-boundary.js";
import { pageTitle } from "../components/page.js";
import { Toasts } from "../components/toasts.js";
import { useMedia } from "../lib/hooks.js";
import { usePlace } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { Banners } from "./banners.js";
import { CurrentScreen } from "./routes.js";
import { ApprovalsLink, Brand, Sidebar, startNewThread } from "./sidebar.js";

/** A thread's tabs are one screen, so that the focus stays on the tab that was chosen. */
function screenOf(path: string): string {
  return /^\/threads\/[^/]+/.exec(path)?.[0] ?? path;
}

export function Shell({ info }: { info: Info }): ReactElement {
  const place = usePlace();
  const narrow = useMedia("(max-width: 800px)");
  const [menuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const waiting = usePendingApprovals().data?.filter(({ mayAnswer }) => mayAnswer !== false).length ?? 0;
  const title = useStore(pageTitle);

  useEffect(followActivity, []);
  useEffect(() => leaveWith(info.caller.name), [info.caller.name]);
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title && `${title} · `}Longrein`;
  }, [title, waiting]);

  const closeMenu = (): void => setMenuOpen(false);
  const sidebar = <Sidebar info={info} path={place.path} waiting={waiting} onLeave={closeMenu} />;
  return (
    <div className="shell">
      <Button className="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </Button>
      {!narrow && sidebar}
      {narrow && menuOpen && (
        <Modal className="drawer" label="Menu" onClose={closeMenu}>
          {sidebar}
          <IconButton className="icon-only drawer-close" label="Close menu" icon={X} onClick={closeMenu} />
        </Modal>
      )}
      <main ref={main} className="main" tabIndex={-1}>
        {narrow && (
          <div className="top-bar">
            <IconButton label="Menu" icon={Menu} onClick={() => setMenuOpen(true)} />
            <Brand />
            <span className="grow" />
            {waiting > 0 && <ApprovalsLink path={place.path} waiting={waiting} />}
            <Allowed to="run">
              <IconButton label="New thread" icon={SquarePen} onClick={startNewThread} />
            </Allowed>
          </div>
        )}
        <Banners info={info} />
        <ErrorBoundary key={screenOf(place.path)}>
          <CurrentScreen place={place} />
        </ErrorBoundary>
      </main>
      <Toasts />
    </div>
  );
}
