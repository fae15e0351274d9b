import type { ReactElement, ReactNode } from "react";
import type { Info } from "../../../src/client/index.js";
import { connection } from "../api/connection.js";
import { Notice } from "../components/states.js";
import { DemoBanner } from "../demo/banner.js";
import { formatMoment } from "../lib/format.js";
import { useNow, useSettled } from "../lib/hooks.js";
import { useStore } from "../lib/store.js";

/** A connection that returns sooner than this is not worth a banner. */
const BLINK_MS = 600;

const EXPIRY_WARNING_MS = 86_400_000;

function Expiry({ at }: { at: string }): ReactNode {
  return (
    Date.parse(at) - useNow(60_000) < EXPIRY_WARNING_MS && (
      <Notice tone="warning">
        <strong>Your token expires soon:</strong> {formatMoment(at)}. You will then be signed out, and your runs will go
        on.
      </Notice>
    )
  );
}

export function Banners({ info }: { info: Info }): ReactElement {
  const offline = useSettled(useStore(connection), BLINK_MS) === "reconnecting";
  return (
    <div className="banners">
      {offline && (
        <Notice tone="warning" role="status">
          <strong>Reconnecting…</strong> Check your network and that the server is running. This page will catch up by
          itself.
        </Notice>
      )}
      {info.caller.expiresAt && <Expiry at={info.caller.expiresAt} />}
      {!info.policyEnabled && (
        <Notice tone="danger">
          <strong>The policy is off.</strong> Every tool call runs unasked. Remove <code>ENABLE_HOOKS=false</code> and
          restart to turn it on.
        </Notice>
      )}
      {info.demo && <DemoBanner demo={info.demo} sandbox={info.sandbox} isOffline={offline} />}
    </div>
  );
}
