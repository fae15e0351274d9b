import type { WebSocketServer } from "ws";
import { LongreinError } from "../../protocol/errors.js";
import { MAX_FRAME_BYTES } from "../../protocol/gateway.js";
import { toProblem } from "../../protocol/problem.js";
import type { Door } from "../door.js";
import { problemResponse } from "../problems.js";
import type { UpgradeHandler } from "../upgrade.js";
import { Peer } from "./peer.js";
import { GatewaySocket } from "./socket.js";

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

/** A request arrives here without its upgrade when a proxy has dropped the header. */
export function gatewayRoutes({ app, auth }: Door): void {
  app.get("/gateway", async ({ env }) => {
    await auth.authenticate(env.incoming, { readOnly: true });
    const message = "/gateway is a WebSocket. Connect with a WebSocket client, and let any proxy pass `Upgrade` on.";
    const problem = toProblem(new LongreinError("invalid", "upgrade_required", message));
    return problemResponse({ ...problem, status: 426 }, { upgrade: "websocket" });
  });
}

export function gateway(door: Door): UpgradeHandler {
  let sockets: Promise<WebSocketServer> | undefined;
  return async ({ request, socket, head, actor, signal }) => {
    sockets ??= createSocketServer();
    (await sockets).handleUpgrade(request, socket, head, (webSocket) => {
      const peer = new Peer(webSocket);
      const connection = new GatewaySocket(door, actor, peer);
      peer.listen((text) => connection.receive(text));
      closeOn(signal, peer, GOING_AWAY, "The server is stopping. Attach again when it is back.");
      closeOn(actor.revoked, peer, POLICY_VIOLATION, "The token was revoked.");
    });
  };
}
