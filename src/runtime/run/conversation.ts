import { randomUUID } from "node:crypto";
import type { Engine } from "../../engine/engine.js";
import { runStart } from "../../engine/transcript.js";
import type { SDKResultMessage } from "../../sdk/index.js";
import { closeSteering, type Steer } from "../../store/steers.js";
import type { Job } from "./job.js";
import { type Content, contentOf } from "./prompts.js";
import { announceSteer } from "./steers.js";

function isUuid(id: string): id is ReturnType<typeof randomUUID> {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id);
}

/** Sends a run's messages to its engine, and knows which of them still lack an answer. */
export class Conversation {
  readonly #unanswered = new Set<string>();
  #steersRead = 0;

  /** `delivered` are the steering messages that the transcript already holds. */
  constructor(
    private readonly job: Job,
    private readonly engine: Engine,
    private readonly delivered: ReadonlySet<string>,
  ) {}

  get awaitsAnswer(): boolean {
    return this.#unanswered.size > 0;
  }

  get steersRead(): number {
    return this.#steersRead;
  }

  /** As composed text, or else `@path` in it would read that file past the gate, and `/NAME` would command the engine. */
  send(content: Content, id: string = randomUUID()): Promise<void> {
    return this.#deliver(content, id, { client_composed: true });
  }

  /** Has the engine summarise the conversation. The run's prompt is its `/compact` command. */
  compact(): Promise<void> {
    const { run, brief } = this.job;
    this.engine.mirror.add(undefined, [runStart(run.id)]);
    return this.#deliver(brief.prompt, run.id, {});
  }

  async #deliver(content: Content, id: string, how: { client_composed?: true }): Promise<void> {
    if (!isUuid(id)) throw new Error(`${id} cannot name a message.`);
    this.#unanswered.add(id);
    await this.engine.client.query({
      ...how,
      type: "user",
      uuid: id,
      parent_tool_use_id: null,
      message: { role: "user", content },
    });
  }

  /** Passes on messages that people have added. They count as unanswered before this returns. */
  sendSteers(steers: readonly Steer[]): Promise<unknown> {
    const { recap } = this.job;
    this.#steersRead += steers.length;
    for (const steer of steers.filter(({ id }) => !recap.steerIds.has(id))) announceSteer(this.job, steer);
    return Promise.all(
      steers.filter(({ id }) => !this.delivered.has(id)).map((steer) => this.send(contentOf(steer), steer.id)),
    );
  }

  /** A result names the messages that it answers. One for a turn that the engine began itself names none. */
  takeResult(result: SDKResultMessage): void {
    for (const id of result.user_message_uuids ?? [result.user_message_uuid ?? ""]) this.#unanswered.delete(id);
  }

  /** Stops taking messages. False if one has arrived that has not been sent yet. */
  close(): Promise<boolean> {
    return closeSteering(this.job.context.store.db, this.job.run.id, this.#steersRead);
  }
}
