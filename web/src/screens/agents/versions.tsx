import { useMutation } from "@tanstack/react-query";
import type { ReactElement } from "react";
import { refresh } from "../../api/client.js";
import { usePages } from "../../api/queries.js";
import { Button } from "../../components/button.js";
import { Fold } from "../../components/fold.js";
import { Loaded, MoreButton } from "../../components/states.js";
import { Age } from "../../components/time.js";
import { toast, toastError } from "../../components/toasts.js";
import { Diff } from "../../content/diff.js";
import { compareTexts } from "../../content/patch.js";
import type { Kind, Listed } from "./kinds.js";

/** A prompt keeps its lines, so that a change to one of them shows as that. */
function asText({ definition = {} }: Listed): string {
  const fields = Object.entries(definition);
  return fields
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}\n`)
    .join("");
}

interface VersionsProps {
  kind: Kind;
  latest: Listed;
  mayChange: boolean;
}

export function Versions({ kind, latest, mayChange }: VersionsProps): ReactElement {
  const { name, version: expectedVersion } = latest;
  const versions = usePages([`${kind.noun}s`, "versions", name], (cursor) =>
    kind.api.versions(name, { cursor, limit: 10 }),
  );
  const restore = useMutation({
    mutationFn: ({ definition }: Listed) => kind.api.update(name, { ...definition, expectedVersion }),
    onSuccess: ({ version }) => toast(`It is restored, as version ${version}.`),
    onError: toastError,
    onSettled: () => refresh(`${kind.noun}s`),
  });
  const row = (item: Listed): ReactElement => (
    <Fold
      key={item.version}
      className="version"
      summary={
        <>
          <strong>Version {item.version}</strong>
          <small className="grow truncate">{item.updatedBy}</small>
          {item.updatedAt && <Age at={item.updatedAt} />}
        </>
      }
    >
      <div className="stack tight">
        {asText(item) === asText(latest) ? (
          <small>This is what new threads get.</small>
        ) : (
          <>
            <small>How it differs from the latest:</small>
            <Diff lines={compareTexts(asText(latest), asText(item))} path="" />
            {mayChange && (
              <div className="row end">
                <Button small busy={restore.isPending} onClick={() => restore.mutate(item)}>
                  Restore version {item.version}
                </Button>
              </div>
            )}
          </>
        )}
      </div>
    </Fold>
  );
  return (
    <section className="stack tight">
      <h2>Versions</h2>
      <Loaded query={versions}>{(items) => <div className="card rows">{items.map(row)}</div>}</Loaded>
      <MoreButton query={versions}>Show earlier versions</MoreButton>
    </section>
  );
}
