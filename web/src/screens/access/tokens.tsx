import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Token } from "../../../../src/protocol/tokens.js";
import { client, refresh } from "../../api/client.js";
import { usePages } from "../../api/queries.js";
import { Button } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { Choice } from "../../components/fields.js";
import { Failure, Loaded, MoreButton } from "../../components/states.js";
import { baseName, formatMoment, plural } from "../../lib/format.js";

function RevokeDialog({ token, onClose }: { token: Token; onClose(): void }): ReactElement {
  const [stopRuns, setStopRuns] = useState(false);
  const { name } = token;
  const tenant = token.tenant ?? undefined;
  const going = useQuery({
    queryKey: ["tokens", tenant, name, "runs"],
    queryFn: () => client.tokens.runs(name, { tenant }),
    gcTime: 0,
  });
  const revoke = useMutation({
    mutationFn: () => client.tokens.revoke(name, { tenant, stopRuns }),
    onSuccess() {
      for (const key of ["tokens", "sessions"]) void refresh(key);
      onClose();
    },
  });
  const runs = going.data?.items ?? [];
  return (
    <FormDialog
      danger
      title={`Revoke ${name}?`}
      submitLabel="Revoke"
      action={revoke}
      onSubmit={revoke.mutate}
      onClose={onClose}
    >
      <p>It is refused from now on, and its streams and sessions end.</p>
      <Failure error={going.error} />
      {runs.length > 0 && (
        <Choice
          label={`Also stop its ${plural(runs.length, "unfinished run")}${going.data?.nextCursor ? " and more" : ""}`}
          hint="Its flows stop too. Otherwise they all go on."
          checked={stopRuns}
          onChange={setStopRuns}
        />
      )}
    </FormDialog>
  );
}

function Row({ token }: { token: Token }): ReactElement {
  const { name, tenant, scopes, agents, workspaces, expiresAt, createdBy } = token;
  const [revoking, setRevoking] = useState(false);
  const rights = [scopes, agents, workspaces?.map(baseName)].flatMap((each) => each?.join(", ") ?? []).join(" · ");
  return (
    <li className="list-row">
      <KeyRound />
      <div className="grow">
        <strong className="block truncate">{tenant ? `${tenant}/${name}` : name}</strong>
        <small className="block truncate" title={rights}>
          {rights}
        </small>
        <small className="block">
          {expiresAt ? `Expires ${formatMoment(expiresAt)}` : "Never expires"} · made by {createdBy}
        </small>
      </div>
      <Button small onClick={() => setRevoking(true)}>
        Revoke
      </Button>
      {revoking && <RevokeDialog token={token} onClose={() => setRevoking(false)} />}
    </li>
  );
}

export function Tokens(): ReactElement {
  const tokens = usePages(["tokens"], (cursor) => client.tokens.list({ cursor }));
  return (
    <section className="stack tight" aria-label="Tokens">
      <h2>Tokens</h2>
      <p className="muted">
        <code>longrein token create NAME</code> makes one.
      </p>
      <Loaded query={tokens}>
        {(all) =>
          all.length > 0 && (
            <ul className="card rows plain-list">
              {all.map((token) => (
                <Row key={`${token.tenant}/${token.name}`} token={token} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <MoreButton query={tokens}>Show more tokens</MoreButton>
    </section>
  );
}
