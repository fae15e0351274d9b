import { useMutation } from "@tanstack/react-query";
import { Monitor } from "lucide-react";
import type { ReactElement } from "react";
import type { Session } from "../../../../src/client/index.js";
import { client, refresh } from "../../api/client.js";
import { usePages } from "../../api/queries.js";
import { signOut } from "../../api/session.js";
import { Badge } from "../../components/badge.js";
import { Button } from "../../components/button.js";
import { Loaded, MoreButton } from "../../components/states.js";
import { toastError } from "../../components/toasts.js";
import { formatMoment } from "../../lib/format.js";

/** Each browser also claims to be those after it. */
const BROWSERS = { Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = ["Android", "iPhone", "iPad", "Windows", "Mac", "Linux"];

function deviceOf(userAgent: string): string {
  const browser = Object.entries(BROWSERS).find(([mark]) => userAgent.includes(`${mark}/`))?.[1];
  const system = SYSTEMS.find((name) => userAgent.includes(name));
  return browser && system ? `${browser} on ${system}` : userAgent.slice(0, 30) || "An unknown program";
}

function Row({ session }: { session: Session }): ReactElement {
  const { sessionId, name, userAgent, address, createdAt, expiresAt, current } = session;
  const end = useMutation({
    mutationFn: () => (current ? signOut() : client.sessions.end(sessionId)),
    onError: toastError,
    onSettled: () => refresh("sessions"),
  });
  return (
    <li className="list-row">
      <Monitor />
      <div className="grow">
        <strong className="block truncate">{name}</strong>
        <small className="block" title={userAgent}>
          {deviceOf(userAgent)}, from {address}
        </small>
        <small className="block">
          {formatMoment(createdAt)} to {formatMoment(expiresAt)}
        </small>
        {current && <Badge tone="info">This browser</Badge>}
      </div>
      <Button small busy={end.isPending} onClick={() => end.mutate()}>
        End session
      </Button>
    </li>
  );
}

export function Sessions(): ReactElement {
  const sessions = usePages(["sessions"], (cursor) => client.sessions.list({ cursor }));
  return (
    <section className="stack tight" aria-label="Sessions">
      <h2>Sessions</h2>
      <Loaded query={sessions}>
        {(all) =>
          all.length === 0 ? (
            <p className="muted">No browser has signed in.</p>
          ) : (
            <ul className="card rows plain-list">
              {all.map((session) => (
                <Row key={session.sessionId} session={session} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <MoreButton query={sessions}>Show more sessions</MoreButton>
    </section>
  );
}
