import { useQuery } from "@tanstack/react-query";
import { Download, FileBox } from "lucide-react";
import type { ReactElement } from "react";
import type { FileContent } from "../../../src/client/index.js";
import { CopyButton } from "../components/button.js";
import { Scroller } from "../components/scroller.js";
import { EmptyState, Loaded } from "../components/states.js";
import { Highlighted, languageOf } from "../content/code.js";
import { formatBytes } from "../lib/format.js";
import type { FileSource } from "./source.js";

function Text({ file: { path, text } }: { file: FileContent }): ReactElement {
  const numbers = text
    .replace(/\n$/, "")
    .split("\n")
    .map((_, index) => index + 1);
  return (
    <Scroller className="file-view">
      <pre aria-hidden="true">{numbers.join("\n")}</pre>
      <pre>
        <Highlighted code={text} language={languageOf(path)} />
      </pre>
    </Scroller>
  );
}

export function FileView({ source, path }: { source: FileSource; path: string }): ReactElement {
  const content = useQuery({
    queryKey: ["files", source.key, path],
    queryFn: () => source.read(path),
  });
  return (
    <Loaded query={content}>
      {(file) => (
        <div className="card rows">
          <div className="list-row file-bar">
            <small className="grow">
              {formatBytes(file.size)}
              {file.truncated && ". Only the start is shown: download it to see the rest."}
            </small>
            {!file.binary && !file.truncated && <CopyButton text={file.text} />}
            <a className="button quiet small" href={source.downloadUrl(path)} download>
              <Download /> Download
            </a>
          </div>
          {file.binary ? (
            <EmptyState icon={FileBox} title="This is not a text file">
              Download it to open it.
            </EmptyState>
          ) : (
            <Text file={file} />
          )}
        </div>
      )}
    </Loaded>
  );
}
