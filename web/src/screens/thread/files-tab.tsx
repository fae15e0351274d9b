import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import type { ReactElement } from "react";
import type { Thread } from "../../../../src/client/index.js";
import { OWN_PATHS } from "../../../../src/protocol/own-folder.js";
import { client, refresh } from "../../api/client.js";
import { Allowed } from "../../components/allowed.js";
import { Button } from "../../components/button.js";
import { Select } from "../../components/fields.js";
import { FilePicker } from "../../components/file-picker.js";
import { Scroller } from "../../components/scroller.js";
import { Failure } from "../../components/states.js";
import { FileBrowser } from "../../files/file-browser.js";
import { ownFiles, workspaceFiles } from "../../files/source.js";
import { href, navigate, type ScreenProps } from "../../lib/router.js";

type FilesProps = { thread: Thread } & Pick<ScreenProps, "query">;

const WORKING = { value: "workspace", label: "Working folder" } as const;
const PARTS = [WORKING, { value: "uploads", label: "Uploads" }, { value: "outputs", label: "Outputs" }] as const;

function OwnFiles({ thread: { threadId }, query }: FilesProps): ReactElement {
  const { value: part } = PARTS.find(({ value }) => value === query.part) ?? WORKING;
  const hrefOf = (where: Record<string, string>): string => href(["threads", threadId, "files"], where);
  const upload = useMutation({
    async mutationFn(files: File[]) {
      for (const file of files) await client.threads.files.upload(threadId, `${OWN_PATHS.uploads}/${file.name}`, file);
    },
    onSuccess: () => navigate(hrefOf({ part: "uploads" })),
    onSettled: () => refresh("files"),
  });
  return (
    <div className="stack">
      <div className="row">
        <Select label="Folder" options={PARTS} value={part} onChange={(chosen) => navigate(hrefOf({ part: chosen }))} />
        <Allowed to="run">
          <FilePicker multiple onFiles={upload.mutate}>
            {(choose) => (
              <Button icon={Upload} busy={upload.isPending} onClick={choose}>
                Upload
              </Button>
            )}
          </FilePicker>
        </Allowed>
      </div>
      <Failure error={upload.error} />
      <FileBrowser
        source={ownFiles(threadId, OWN_PATHS[part])}
        path={query.path ?? ""}
        hrefOf={(path) => hrefOf({ part, path })}
      />
    </div>
  );
}

export function FilesTab({ thread, query }: FilesProps): ReactElement {
  return (
    <Scroller key={query.path} className="page-scroll">
      <div className="column">
        {thread.ownFolder ? (
          <OwnFiles thread={thread} query={query} />
        ) : (
          <FileBrowser
            source={workspaceFiles(thread.cwd)}
            path={query.path ?? ""}
            hrefOf={(path) => href(["threads", thread.threadId, "files"], { path })}
          />
        )}
      </div>
    </Scroller>
  );
}
