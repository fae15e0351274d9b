import { ToolHost } from "../../engine/tool-host.js";
import { LongreinError } from "../../protocol/errors.js";
import { type Handoff, type RoutingSignal, routingSignalSchema } from "../../protocol/handoff.js";
import { idleOutputTool, OUTPUT_TOOL } from "../../runtime/tools/structured-output.js";
import {
  ClaudeAgentClient,
  type ClaudeAgentOptions,
  CliConnectionError,
  type HookCallback,
  type SDKMessage,
  type SDKResultMessage,
} from "../../sdk/index.js";
import { readMcpFile } from "../../sdk/mcp-file.js";
import {
  askAgainPrompt,
  chosenOffer,
  FINALIZE_SCHEMA,
  finalizePrompt,
  MAX_ASKS,
  ROUTING_SIGNAL_SCHEMA,
  type RouteOffer,
  routeFault,
  routePrompt,
  type StepIdentity,
  toHandoff,
} from "../handoff.js";
import { refusingHook, withGuard } from "./guards.js";
import { createOptionsFromPlan, type StepPlan, toolsOf } from "./options.js";
import { textOf } from "./query.js";
import { Meter, type SessionReceipt } from "./receipt.js";
import { ANSWER_TOOL, HOST_NAME, ValueRequest } from "./value-request.js";

const STEP_ENV = {
  // What ran on in the background could change files after Work.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
  // What the engine remembered would reach later steps.
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  // The output tool must be in plain sight.
  ENABLE_TOOL_SEARCH: "false",
};

export type StepPhase = "work" | "finalize" | "route";

export interface StepSetup extends StepPlan {
  stepId: string;
  flowKey: string;
  /** A new one by default. */
  runId?: string;
  onMessage?(message: SDKMessage, phase: StepPhase): void;
}

export interface WorkResult {
  text: string;
  /** `maxTurns` stopped the work. The step can still write a handoff that says how far it got. */
  outOfTurns: boolean;
}

/** One step: one engine and one conversation, taken through Work, Finalize and Route in that order. */
export class StepSession implements AsyncDisposable {
  readonly #client: ClaudeAgentClient;
  readonly #host = new ToolHost([idleOutputTool]);
  readonly #meter = new Meter();
  #phase: StepPhase = "work";
  /** The last phase that finished. */
  #finished: StepPhase | undefined;
  #connected: Promise<void> | undefined;
  #busy = false;

  constructor(
    private readonly identity: StepIdentity,
    private readonly setup: StepSetup,
    options: ClaudeAgentOptions,
  ) {
    const tools = [...toolsOf(setup, options), ANSWER_TOOL];
    this.#client = new ClaudeAgentClient(
      this.#inPhases(createOptionsFromPlan({ ...setup, tools, allowedTools: undefined }, options)),
    );
  }

  get receipt(): SessionReceipt {
    return this.#meter.receipt;
  }

  /** A full run with the step's tools. It may be called again, with a follow-up, until `finalize` is. */
  work(prompt: string): Promise<WorkResult> {
    return this.#during("work", this.#phase === "work", async () => {
      // Only once: connecting again after the engine's death would start an empty conversation.
      this.#connected ??= this.#client.connect();
      await this.#connected;
      const result = await this.#turn(prompt);
      const outOfTurns = result.subtype === "error_max_turns";
      return { text: outOfTurns ? "" : textOf(result), outOfTurns };
    });
  }

  /** Asks for the handoff in the context of the work. */
  finalize(): Promise<Handoff> {
    return this.#during("finalize", this.#finished === "work", async () => {
      const question = await ValueRequest.of(FINALIZE_SCHEMA, (value) => toHandoff(value, this.identity));
      return this.#ask(finalizePrompt(this.identity), question, "handoff");
    });
  }

  /** Asks for the routing signal. With `routes`, only one of those is accepted. */
  route(routes: readonly RouteOffer[] = []): Promise<RoutingSignal> {
    return this.#during("route", this.#finished === "finalize", async () => {
      const question = await ValueRequest.of(ROUTING_SIGNAL_SCHEMA, (value) => {
        const signal = routingSignalSchema.parse(value);
        if (routes.length === 0) return signal;
        const offer = chosenOffer(signal, routes);
        if (!offer) throw new Error(routeFault(signal, routes));
        return { ...signal, next_step_id: offer.stepId, route: offer.route };
      });
      return this.#ask(routePrompt(routes), question, "routing signal");
    });
  }

  /** Ends the engine and all that it started. */
  close(): Promise<void> {
    this.#phase = "route";
    this.#finished = "route";
    return this.#client.disconnect();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #inPhases(options: ClaudeAgentOptions): ClaudeAgentOptions {
    const { mcpServers, cwd, hooks } = options;
    const onlyAnswers = refusingHook(({ tool_name }) =>
      this.#phase === "work" || tool_name === ANSWER_TOOL
        ? undefined
        : `The work of this step is over. Only ${OUTPUT_TOOL} can be called now.`,
    );
    // An ask is one model call, so an answer costs no closing remark and the bound on asks is a bound on calls.
    const endAsk: HookCallback = async () =>
      this.#phase === "work" ? {} : { continue: false, stopReason: "This turn is over." };
    return {
      ...options,
      title: options.title ?? this.identity.step_id,
      env: { ...options.env, ...STEP_ENV },
      toolAliases: { ...options.toolAliases, [OUTPUT_TOOL]: ANSWER_TOOL },
      mcpServers: {
        ...(typeof mcpServers === "string" ? readMcpFile(mcpServers, cwd) : mcpServers),
        [HOST_NAME]: { type: "sdk", name: HOST_NAME, instance: this.#host.server },
      },
      hooks: {
        ...withGuard(hooks, onlyAnswers),
        PostToolBatch: [{ hooks: [endAsk] }, ...(hooks?.PostToolBatch ?? [])],
      },
    };
  }

  async #during<T>(phase: StepPhase, isItsTurn: boolean, run: () => Promise<T>): Promise<T> {
    if (this.#busy || !isItsTurn) {
      const message = `${phase}() cannot be called now. Await work(), finalize() and route() in that order, before close().`;
      throw new LongreinError("conflict", "wrong_phase", message);
    }
    this.#phase = phase;
    this.#busy = true;
    try {
      const value = await run();
      this.#finished = phase;
      return value;
    } finally {
      this.#busy = false;
    }
  }

  async #ask<T>(prompt: string, question: ValueRequest<T>, what: string): Promise<T> {
    await this.#host.offer([question.tool]);
    for (let asks = 0; asks < MAX_ASKS; asks++) {
      const asked = asks === 0 ? prompt : askAgainPrompt(prompt, question.fault);
      const result = await this.#turn(`${asked}\n\n${question.instruction}`);
      if (question.answer !== undefined) return question.answer;
      // A failure of the model or the budget is thrown; asking again would not help.
      if (result.subtype !== "error_max_turns") textOf(result);
    }
    const message = `The step "${this.identity.step_id}" gave no valid ${what} in ${MAX_ASKS} asks. ${question.fault}`;
    throw new LongreinError("invalid", `invalid_${what.replace(" ", "_")}`, message);
  }

  async #turn(prompt: string): Promise<SDKResultMessage> {
    await this.#client.query(prompt);
    try {
      for await (const message of this.#client.receiveResponse()) {
        this.#meter.read(message);
        this.setup.onMessage?.(message, this.#phase);
        if (message.type === "result") return message;
      }
      throw new CliConnectionError("The connection to the engine closed before the result arrived.");
    } catch (error) {
      // The turn may still be going on, and a new engine would not know this conversation.
      await this.close();
      throw error;
    }
  }
}
