import type { ConnectionState } from "../../../src/client/http.js";
import type { Activity } from "../../../src/client/index.js";
import { isFinished } from "../../../src/protocol/endings.js";
import { announce, withdraw } from "../approvals/notifications.js";
import { forgetKept } from "../lib/kept.js";
import { client, noteFailure, refresh, refreshThread, signedOut } from "./client.js";
import { connection } from "./connection.js";

type News = Activity | { type: "connection"; state: ConnectionState };

const SHARED_NAME = "longrein-activity";
/** The first `resync` comes just after everything was read. Reading it all again waits until the page has opened. */
const OPENING_MS = 1500;

function apply(news: News): void {
  switch (news.type) {
    case "connection":
      connection.set(news.state);
      break;
    case "resync":
      setTimeout(() => void refresh(), OPENING_MS - performance.now());
      break;
    case "run.status":
    case "thread.changed":
      void refresh("flow-runs");
      refreshThread(news.threadId);
      if (news.type === "run.status" && !isFinished(news.status)) break;
      for (const key of ["files", "audit", "usage", "approvals"]) void refresh(key);
      break;
    case "approval.requested":
    case "approval.resolved":
      refreshThread(news.threadId);
      void refresh("approvals");
      void refresh("audit");
      if (news.type === "approval.requested") break;
      withdraw(news.approval);
      forgetKept(`approval.${news.approval.approvalId}`);
      break;
  }
}

async function stream(signal: AbortSignal, share: (news: News) => void): Promise<void> {
  const onConnection = (state: ConnectionState): void => share({ type: "connection", state });
  try {
    for await (const activity of client.activity({ signal, onConnection })) {
      share(activity);
      if (activity.type === "approval.requested" && activity.approval.mayAnswer !== false) announce(activity.approval);
    }
  } catch (error) {
    noteFailure(error);
    if (!signedOut.get()) onConnection("reconnecting");
  }
}

/**
 * Keeps every list up to date, until the returned function is called. A browser allows six connections to a host, so
 * its tabs share one stream: the tab last brought into view holds it, and passes on what it hears.
 */
export function followActivity(): () => void {
  const tabs = new BroadcastChannel(SHARED_NAME);
  tabs.onmessage = ({ data }: MessageEvent<News>): void => apply(data);
  const listening = new AbortController();
  let turn = new AbortController();

  function share(news: News): void {
    if (listening.signal.aborted) return;
    apply(news);
    tabs.postMessage(news);
  }

  function takeTurn(steal: boolean): void {
    turn.abort();
    turn = new AbortController();
    const { signal } = turn;
    const hold = (): Promise<void> => stream(signal, share);
    // Locks exist only on HTTPS and localhost. Elsewhere each tab holds its own stream.
    if (!isSecureContext) void hold();
    else navigator.locks.request(SHARED_NAME, steal ? { steal } : { signal }, hold).catch(() => requeue(signal));
  }

  function requeue(lost: AbortSignal): void {
    if (!lost.aborted) takeTurn(false);
  }

  const reconnect = (): void => takeTurn(!document.hidden);
  const { signal } = listening;
  document.addEventListener("visibilitychange", () => document.hidden || reconnect(), { signal });
  // A dead connection can take half a minute to show; a new one tells at once.
  for (const change of ["online", "offline"]) window.addEventListener(change, reconnect, { signal });
  reconnect();

  return () => {
    listening.abort();
    turn.abort();
    tabs.close();
  };
}
