import type { WebSocketServer } from "ws";
import { MAX_FRAME_BYTES } from "../../protocol/gateway.js";
import type { Door } from "../door.js";
import type { UpgradeHandler } from "../upgrade.js";
import { Connection } from "./connection.js";
import { Peer } from "./peer.js";

const GOING_AWAY = 1001;
const POLICY_VIOLATION = 1008;

async function createSocketServer(): Promise<WebSocketServer> {
  const { WebSocketServer } = await import("ws");
  return new WebSocketServer({ noServer: true, clientTracking: false, autoPong: false, maxPayload: MAX_FRAME_BYTES });
}

function closeOn(signal: AbortSignal | undefined, peer: Peer, code: number, reason: string): void {
  const close = (): void => peer.close(code, reason);
  if (signal?.aborted) close();
  else signal?.addEventListener("abort", close, { signal: peer.gone });
}

export function gateway(door: Door): UpgradeHandler {
  let sockets: Promise<WebSocketServer> | undefined;
  return async ({ request, socket, head, actor, signal }) => {
    sockets ??= createSocketServer();
    (await sockets).handleUpgrade(request, socket, head, (webSocket) => {
      const peer = new Peer(webSocket);
      const connection = new Connection(door, actor, peer);
      peer.listen((text) => connection.receive(text));
      closeOn(signal, peer, GOING_AWAY, "The server is stopping. Attach again when it is back.");
      closeOn(actor.revoked, peer, POLICY_VIOLATION, "The token was revoked.");
    });
  };
}
