import { useMutation } from "@tanstack/react-query";
import { UserRound } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Person } from "../../../../src/client/index.js";
import { client, refresh } from "../../api/client.js";
import { usePages } from "../../api/queries.js";
import { Button } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { Choice } from "../../components/fields.js";
import { Loaded, MoreButton } from "../../components/states.js";
import { formatMoment } from "../../lib/format.js";

function RemoveDialog({ person, onClose }: { person: Person; onClose(): void }): ReactElement {
  const [stopRuns, setStopRuns] = useState(false);
  const remove = useMutation({
    mutationFn: () => client.people.remove(person.personId, { stopRuns }),
    onSuccess() {
      for (const key of ["people", "sessions"]) void refresh(key);
      onClose();
    },
  });
  return (
    <FormDialog
      danger
      title={`Remove ${person.name}?`}
      submitLabel="Remove"
      action={remove}
      onSubmit={remove.mutate}
      onClose={onClose}
    >
      <p>Their sessions end, and their threads stay theirs. Only the provider can keep them from signing in again.</p>
      <Choice label="Also stop the runs and flows that they started" checked={stopRuns} onChange={setStopRuns} />
    </FormDialog>
  );
}

function Row({ person }: { person: Person }): ReactElement {
  const { name, displayName, groups, scopes, signedInAt } = person;
  const [removing, setRemoving] = useState(false);
  return (
    <li className="list-row">
      <UserRound />
      <div className="grow">
        <strong className="block truncate">{displayName === name ? name : `${displayName} (${name})`}</strong>
        <small className="block truncate" title={groups.join(", ")}>
          {scopes.join(", ") || "No rights"} · {groups.join(", ") || "no groups"}
        </small>
        <small className="block">Last signed in {formatMoment(signedInAt)}</small>
      </div>
      <Button small onClick={() => setRemoving(true)}>
        Remove
      </Button>
      {removing && <RemoveDialog person={person} onClose={() => setRemoving(false)} />}
    </li>
  );
}

export function People(): ReactElement {
  const people = usePages(["people"], (cursor) => client.people.list({ cursor }));
  return (
    <section className="stack tight" aria-label="People">
      <h2>People</h2>
      <Loaded query={people}>
        {(all) =>
          all.length === 0 ? (
            <p className="muted">
              Nobody has signed in with an OpenID provider. <code>oidc</code> in the settings names one.
            </p>
          ) : (
            <ul className="card rows plain-list">
              {all.map((person) => (
                <Row key={person.personId} person={person} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <MoreButton query={people}>Show more people</MoreButton>
    </section>
  );
}
