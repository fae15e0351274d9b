import { useQuery } from "@tanstack/react-query";
import { File, FileQuestionMark, Folder, FolderOpen } from "lucide-react";
import { Fragment, type ReactElement } from "react";
import type { FolderListing } from "../../../src/client/index.js";
import { EmptyState, Loaded, Notice } from "../components/states.js";
import { Age } from "../components/time.js";
import { formatBytes } from "../lib/format.js";
import { FileView } from "./file-view.js";
import type { FileSource } from "./source.js";

interface FileBrowserProps {
  source: FileSource;
  /** Within the folder. That of a subfolder ends with a slash. */
  path: string;
  hrefOf(path: string): string;
}

const ICONS = { directory: Folder, file: File, other: FileQuestionMark };

function Entries({ listing, hrefOf }: { listing: FolderListing } & Pick<FileBrowserProps, "hrefOf">): ReactElement {
  if (listing.items.length === 0) return <EmptyState icon={FolderOpen} title="This folder is empty" />;
  return (
    <>
      <div className="card rows">
        {listing.items.map(({ name, path, type, size, modifiedAt }) => {
          const Icon = ICONS[type];
          const address = type === "other" ? undefined : hrefOf(type === "directory" ? `${path}/` : path);
          return (
            <a key={path} className="list-row compact" href={address}>
              <Icon />
              <span className="grow truncate">{name}</span>
              <small className="figure">
                {type === "file" ? formatBytes(size) : type === "other" && "Cannot be opened"}
              </small>
              <small className="figure entry-age">
                <Age at={modifiedAt} />
              </small>
            </a>
          );
        })}
      </div>
      {listing.truncated && <Notice>This folder holds more than can be listed here.</Notice>}
    </>
  );
}

function FolderView({ source, path, hrefOf }: FileBrowserProps): ReactElement {
  const listing = useQuery({
    queryKey: ["files", source.key, path],
    queryFn: () => source.list(path.replace(/\/$/, "")),
  });
  return <Loaded query={listing}>{(data) => <Entries listing={data} hrefOf={hrefOf} />}</Loaded>;
}

export function FileBrowser({ source, path, hrefOf }: FileBrowserProps): ReactElement {
  const names = path.split("/").filter(Boolean);
  const crumbs = [source.name, ...names].map((name, depth) => ({
    name,
    path: depth === names.length ? path : names.slice(0, depth).reduce((above, each) => `${above}${each}/`, ""),
  }));
  return (
    <div className="stack">
      <nav className="crumbs" aria-label="Folders">
        {crumbs.map((crumb) => (
          <Fragment key={crumb.path}>
            {crumb.path && <span aria-hidden="true">/</span>}
            <a href={hrefOf(crumb.path)} aria-current={crumb.path === path ? "location" : undefined}>
              {crumb.name}
            </a>
          </Fragment>
        ))}
      </nav>
      {path === "" || path.endsWith("/") ? (
        <FolderView source={source} path={path} hrefOf={hrefOf} />
      ) : (
        <FileView source={source} path={path} />
      )}
    </div>
  );
}
