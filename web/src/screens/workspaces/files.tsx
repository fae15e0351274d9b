import { SquarePen } from "lucide-react";
import type { ReactElement } from "react";
import { Allowed } from "../../components/allowed.js";
import { Page } from "../../components/page.js";
import { FileBrowser } from "../../files/file-browser.js";
import { workspaceFiles } from "../../files/source.js";
import { baseName } from "../../lib/format.js";
import { href, type ScreenProps } from "../../lib/router.js";
import { SetupReport } from "./setup-report.js";

export default function WorkspaceFiles({ query: { workspace = ".", path = "" } }: ScreenProps): ReactElement {
  return (
    <Page
      title={baseName(workspace)}
      back={{ href: "#/workspaces", label: "Workspaces" }}
      actions={
        <Allowed to="run">
          <a className="button plain" href={href([], { workspace })}>
            <SquarePen /> Start a thread here
          </a>
        </Allowed>
      }
    >
      {path === "" && <SetupReport workspace={workspace} />}
      <FileBrowser
        source={workspaceFiles(workspace)}
        path={path}
        hrefOf={(inside) => href(["workspaces", "files"], { workspace, path: inside })}
      />
    </Page>
  );
}
