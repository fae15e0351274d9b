import { randomUUID } from "node:crypto";
import { isRecord } from "../protocol/errors.js";
import { CliConnectionError } from "../sdk/errors.js";
import { decodeLine } from "../sdk/framing.js";
import { Queue } from "../sdk/queue.js";
import type { EngineLaunch, Transport } from "../sdk/transport.js";
import { promptOf } from "./model-request.js";

type Json = Record<string, unknown>;

/** A string stands for an assistant message and a successful result. An object is sent as it is. */
type Output = string | object;

/** A list from which each prompt plays up to the next result, or a function that answers each prompt. */
export type MemoryScript =
  readonly Output[] | ((prompt: string) => string | readonly Output[] | Promise<string | readonly Output[]>);

const USAGE = { input_tokens: 0, output_tokens: 0 };
const HANDSHAKE = {
  commands: [],
  agents: [],
  models: [],
  account: {},
  output_style: "default",
  available_output_styles: ["default"],
  hooks_applied: true,
  hook_on_failure_supported: true,
  mcp_servers_applied: true,
  plugins_applied: true,
  settings_applied: true,
  managed_settings_applied: true,
};
const ANSWERS = new Map<unknown, Json>([
  ["initialize", HANDSHAKE],
  ["mcp_status", { mcpServers: [] }],
  ["rewind_files", { canRewind: true, filesChanged: [] }],
  ["get_task_output", { output: "", total_bytes: 0, truncated: false }],
]);

function endsTurn(output: Output): boolean {
  return typeof output === "string" || (isRecord(output) && output.type === "result");
}

/** A transport with no process behind it. It answers control requests by itself, and prompts from `script`. */
export class MemoryTransport implements Transport {
  /** Everything that the client sent, parsed. */
  readonly written: Json[] = [];
  /** The text of each prompt. */
  readonly prompts: string[] = [];
  /** How the client would have started the engine. */
  launch: EngineLaunch | undefined;
  closed = false;
  readonly #answer: Exclude<MemoryScript, readonly Output[]>;
  readonly #sessionId = randomUUID();
  readonly #awaited = new Map<unknown, (response: Json) => void>();
  #output = new Queue<unknown>();
  #turns: Promise<void> = Promise.resolve();
  #connected = false;

  constructor(script: MemoryScript = []) {
    const rest = typeof script === "function" ? [] : [...script];
    this.#answer =
      typeof script === "function" ? script : () => rest.splice(0, rest.findIndex(endsTurn) + 1 || rest.length);
  }

  async connect(launch?: EngineLaunch): Promise<void> {
    if (this.closed) this.#output = new Queue();
    this.launch = launch;
    this.closed = false;
    this.#connected = true;
  }

  async *readMessages(): AsyncGenerator<unknown, void> {
    this.#checkConnected();
    yield* this.#output.read();
  }

  async write(line: string): Promise<void> {
    this.#checkConnected();
    const message = decodeLine(line);
    if (!isRecord(message)) return;
    this.written.push(message);
    const { type, request, request_id, response } = message;
    if (type === "control_request" && isRecord(request)) {
      const answer = { subtype: "success", request_id, response: ANSWERS.get(request.subtype) ?? {} };
      this.emit({ type: "control_response", response: answer });
    } else if (type === "control_response" && isRecord(response)) {
      this.#awaited.get(response.request_id)?.(response);
    } else if (type === "user" && isRecord(message.message)) {
      this.#play(promptOf(message.message));
    }
  }

  async endInput(): Promise<void> {
    void this.#turns.then(() => this.end());
  }

  async close(): Promise<void> {
    this.closed = true;
    this.#connected = false;
    this.end();
  }

  /** Sends messages to the client now. */
  emit(...outputs: Output[]): void {
    for (const output of outputs) {
      for (const message of typeof output === "string" ? this.#turnSaying(output) : [output]) {
        this.#output.push(message);
      }
    }
  }

  /** Ends the output as an engine that exits would, or with `error` as one that fails. */
  end(error?: unknown): void {
    this.#output.end(error);
    for (const settle of this.#awaited.values()) settle({ subtype: "error", error: "The transport has ended." });
  }

  /** Sends a control request, such as `can_use_tool`, as the engine would, and resolves with the client's answer. */
  async request(request: { subtype: string } & Json): Promise<unknown> {
    this.#checkConnected();
    const id = randomUUID();
    const answered = new Promise<Json>((resolve) => this.#awaited.set(id, resolve));
    this.emit({ type: "control_request", request_id: id, request });
    const answer = await answered;
    this.#awaited.delete(id);
    if (answer.subtype === "error") throw new Error(String(answer.error));
    return answer.response;
  }

  #checkConnected(): void {
    if (!this.#connected) throw new CliConnectionError("The transport is not connected. Call connect() first.");
  }

  #play(prompt: string): void {
    this.prompts.push(prompt);
    this.#turns = this.#turns
      .then(async () => {
        const answer = await this.#answer(prompt);
        this.emit(...(typeof answer === "string" ? [answer] : answer));
      })
      .catch((error: unknown) => this.end(error));
  }

  #turnSaying(text: string): Json[] {
    const session_id = this.#sessionId;
    const content = [{ type: "text", text }];
    const message = {
      id: `msg_${randomUUID()}`,
      type: "message",
      role: "assistant",
      model: "memory",
      content,
      usage: USAGE,
    };
    return [
      { type: "assistant", message, parent_tool_use_id: null, uuid: randomUUID(), session_id },
      {
        type: "result",
        subtype: "success",
        is_error: false,
        result: text,
        stop_reason: "end_turn",
        num_turns: 1,
        duration_ms: 0,
        duration_api_ms: 0,
        total_cost_usd: 0,
        usage: USAGE,
        modelUsage: {},
        permission_denials: [],
        uuid: randomUUID(),
        session_id,
      },
    ];
  }
}
