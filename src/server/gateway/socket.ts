import { setMaxListeners } from "node:events";
import { isFinalType } from "../../protocol/endings.js";
import { isRecord, LongreinError } from "../../protocol/errors.js";
import type { RunEvent } from "../../protocol/events.js";
import { type ClientFrame, clientFrameSchema } from "../../protocol/gateway.js";
import { MAX_PAGE_SIZE } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import type { Actor } from "../../runtime/actor.js";
import type { ActorApi } from "../../runtime/core.js";
import { shownTo } from "../../runtime/tenants/shown-paths.js";
import type { Door } from "../door.js";
import { parseJson } from "../json.js";
import { explain } from "../problems.js";
import { framesFor } from "./frames.js";
import type { Peer } from "./peer.js";
import { type Followed, findRun, startRun } from "./runs.js";

const MAX_REQUESTS_PER_CONNECTION = 1000;

/** A run that this connection started or attached to, under the id that the peer gave it. */
interface OpenRequest {
  id: string;
  sessionId: string;
  runId: string;
  /** The approvals that the peer may answer, by tool call. */
  approvals: Map<string, string>;
  aborted: boolean;
}

/** One socket's conversations. The runs belong to the runtime, and go on when the socket closes. */
export class GatewaySocket {
  readonly #api: ActorApi;
  readonly #requests = new Map<string, OpenRequest>();

  constructor(
    private readonly door: Pick<Door, "core" | "auth" | "report">,
    private readonly actor: Actor,
    private readonly peer: Peer,
  ) {
    this.#api = door.core.as(actor);
    setMaxListeners(0, peer.gone);
  }

  /** Whatever goes wrong becomes an `error` frame. */
  async receive(text: string): Promise<void> {
    let requestId: string | undefined;
    try {
      const frame = parseJson(text, "frame");
      if (isRecord(frame) && typeof frame.id === "string") requestId = frame.id;
      await this.#handle(parseRequest(clientFrameSchema, frame));
    } catch (error) {
      await this.#tellOf(error, requestId);
    }
  }

  #handle(frame: ClientFrame): Promise<void> {
    switch (frame.type) {
      case "claude-code.start":
        this.door.auth.count(this.actor);
        return this.#open(frame.id, () => startRun(this.#api, this.door.core.settings, frame));
      case "claude-code.attach":
        return this.#open(frame.id, () => findRun(this.#api, this.actor, frame));
      case "claude-code.abort":
        return this.#abort(frame);
      case "tool.approval.response":
        return this.#answer(frame);
    }
  }

  async #open(id: string, find: () => Promise<Followed>): Promise<void> {
    if (this.#requests.has(id)) {
      throw new LongreinError("conflict", "request_id_in_use", `Request ${id} has not ended. Choose another id.`);
    }
    if (this.#requests.size >= MAX_REQUESTS_PER_CONNECTION) {
      const message = `This connection has ${MAX_REQUESTS_PER_CONNECTION} requests open. Wait for some to end.`;
      throw new LongreinError("rate_limited", "too_many_requests", message);
    }
    const followed = await find();
    const { runId, threadId: sessionId, eventCount } = followed.run;
    // A peer that attaches may answer what it was asked before it lost its connection.
    const query = { runId, status: "pending", limit: MAX_PAGE_SIZE } as const;
    const asked = eventCount > 0 ? (await this.#api.approvals.list(query)).items : [];
    const approvals = new Map(asked.map(({ toolId, approvalId }) => [toolId, approvalId]));
    const request = { id, sessionId, runId, approvals, aborted: false };
    this.#requests.set(id, request);
    this.#follow(request, followed).catch((error: unknown) => {
      this.#forget(request);
      return this.#tellOf(error, id);
    });
  }

  async #follow(request: OpenRequest, { thread, after }: Followed): Promise<void> {
    const { id: requestId, sessionId, runId } = request;
    const agent = await this.#api.agents.get(thread.agent, { version: thread.agentVersion }).catch(() => undefined);
    const model = thread.overrides?.model ?? agent?.model ?? "unknown";
    await this.peer.send({ type: "chat.stream.start", requestId, sessionId, runId, model });
    for await (const event of this.#api.runs.events(runId, { after, signal: this.peer.gone })) {
      if (this.peer.gone.aborted) return;
      this.#note(request, event);
      for (const frame of framesFor(event)) await this.peer.send({ ...frame, requestId, seq: event.seq });
      if (isFinalType(event.type)) return;
    }
    throw new LongreinError("unavailable", "stream_ended", "The run was deleted, or the server is stopping.");
  }

  /** Comes before the peer hears of the event, so that its very next frame finds things as it was told. */
  #note(request: OpenRequest, { type, payload }: RunEvent): void {
    if (type === "approval.requested") request.approvals.set(payload.toolId, payload.approvalId);
    if (isFinalType(type)) this.#forget(request);
  }

  #forget(request: OpenRequest): void {
    if (this.#requests.get(request.id) === request) this.#requests.delete(request.id);
  }

  /** A frame's `id` may be its request's, which then settles any doubt, or one of its own. */
  #matching(id: string, matches: (request: OpenRequest) => boolean): OpenRequest[] {
    const named = this.#requests.get(id);
    return named && matches(named) ? [named] : [...this.#requests.values()].filter(matches);
  }

  async #abort({ id, sessionId }: ClientFrame<"claude-code.abort">): Promise<void> {
    const requests = this.#matching(id, (each) => (sessionId ? each.sessionId === sessionId : each.id === id));
    if (requests.length === 0) {
      throw new LongreinError("not_found", "request_not_found", "This connection has no such run going.");
    }
    // From the back, so that no cancelled run lets a queued one start.
    for (const request of requests.toReversed()) {
      await this.#api.runs.cancel(request.runId);
      request.aborted = true;
    }
  }

  async #answer(frame: ClientFrame<"tool.approval.response">): Promise<void> {
    const { id, toolCallId, approved, sessionApprove, reason, answers } = frame;
    const [request] = this.#matching(id, ({ approvals }) => approvals.has(toolCallId));
    const approvalId = request?.aborted ? undefined : request?.approvals.get(toolCallId);
    if (approvalId === undefined) {
      const message = `No approval for ${toolCallId} is waiting on this connection. Its run may have ended.`;
      throw new LongreinError("not_found", "approval_not_found", message);
    }
    const remember = sessionApprove ? "thread" : undefined;
    await this.#api.approvals.answer(
      approvalId,
      approved ? { decision: "approve", answers, remember } : { decision: "deny", reason },
    );
  }

  #tellOf(error: unknown, requestId: string | undefined): Promise<void> {
    if (this.peer.gone.aborted) return Promise.resolve();
    const { code, detail } = shownTo(this.door.core.settings, this.actor.tenant, explain(error, this.door.report));
    return this.peer.send({ type: "error", requestId, code, message: detail });
  }
}
