import { PLAN_TOOL, TODO_TOOL, type Todo } from "../../protocol/controls.js";
import type { RunEvent } from "../../protocol/events.js";
import { flagsOf } from "../control-options.js";
import { describeAnswer, summariseCall } from "./calls.js";
import { note, print, printJson } from "./output.js";
import { Screen } from "./screen.js";
import { oneLine, paint, printable } from "./text.js";

const DETAIL_LENGTH = 300;

/** How a run's events appear in the terminal. */
export interface RunView {
  show(event: RunEvent): void;
  /** Stops whatever moves, before a prompt and at the end. */
  rest(): void;
}

export const jsonView: RunView = { show: printJson, rest: (): void => {} };

/** The final answer and nothing else. */
export const answerView: RunView = {
  show(event: RunEvent): void {
    if (event.type !== "run.completed") return;
    if (event.payload.output === undefined) print(printable(event.payload.text).trimEnd());
    else printJson(event.payload.output);
  },
  rest: (): void => {},
};

/** For a run whose approvals are answered elsewhere: it says what waits, and how that ends. */
export function tellingOfWaits(view: RunView, server: string | undefined): RunView {
  return {
    show(event: RunEvent): void {
      view.show(event);
      if (event.type === "approval.requested") {
        const { approvalId, toolName, input } = event.payload;
        view.rest();
        note(paint("yellow", `Waiting for a person: ${summariseCall(toolName, input)}`));
        note(
          paint(
            "dim",
            `Answer in the console, or with: longrein approvals approve ${approvalId}${flagsOf({ server })}`,
          ),
        );
      } else if (event.type === "approval.resolved") {
        view.rest();
        note(paint("dim", describeAnswer(event.payload)));
      }
    },
    rest: () => view.rest(),
  };
}

function describeTodo({ content, status }: Todo): string {
  const text = oneLine(content, DETAIL_LENGTH);
  if (status === "completed") return paint("dim", `[x] ${text}`);
  return status === "in_progress" ? paint("bold", `[>] ${text}`) : `[ ] ${text}`;
}

/** The agent's words on stdout as they come; a spinner, and a line for each tool call, on stderr. */
export class TextView implements RunView {
  readonly #screen: Screen;
  readonly #isStructured: boolean;
  readonly #openCalls = new Map<string, { summary: string; flagged?: boolean }>();
  readonly #streamed = new Set<string>();
  #said = false;
  #plan: string | undefined;

  /** With `isStructured`, stdout gets only the answer's JSON, and the agent's words go to stderr. */
  constructor(
    readonly workspace?: string,
    { isStructured = false } = {},
  ) {
    this.#isStructured = isStructured;
    this.#screen = new Screen(isStructured ? process.stderr : process.stdout);
    this.#screen.spin("Starting");
  }

  rest(): void {
    this.#screen.rest();
  }

  show(event: RunEvent): void {
    const screen = this.#screen;
    const margin = event.parentToolId ? "  " : "";
    const line = (text: string): void => screen.note(`${margin}${text}`);
    switch (event.type) {
      case "ui.message.assistant.delta":
        if (!event.parentToolId) this.#say(event.payload.messageId, event.payload.textDelta);
        return;
      case "ui.message.assistant.final":
        if (event.parentToolId) return;
        if (!this.#streamed.has(event.payload.messageId)) this.#say(event.payload.messageId, event.payload.text);
        screen.endLine();
        return;
      case "ui.iteration":
        screen.spin(`Thinking (turn ${event.payload.current} of ${event.payload.max})`);
        return;
      case "ui.tool.call":
      case "ui.tool.call.start": {
        const { toolId, toolName, input } = event.payload;
        const summary = summariseCall(toolName, input, this.workspace);
        this.#openCalls.set(toolId, { summary, flagged: "tier" in event.payload && event.payload.tier === "notify" });
        screen.spin(summary);
        return;
      }
      case "tool.requested": {
        const { toolId, toolName } = event.payload;
        const summary = this.#openCalls.get(toolId)?.summary ?? toolName;
        const how = `POST /runs/${event.runId}/tool-results, with the toolId ${oneLine(toolId, DETAIL_LENGTH)}`;
        line(`${paint("yellow", "…")} ${summary}  waits for the program that runs it ${paint("dim", `(${how})`)}`);
        screen.spin("Waiting for a client tool");
        return;
      }
      case "ui.tool.call.progress": {
        const { elapsedSeconds, output } = event.payload.progress;
        const summary = this.#openCalls.get(event.payload.toolId)?.summary ?? "Working";
        screen.spin(`${summary} (${Math.round(elapsedSeconds)} s) ${lastLine(output)}`);
        return;
      }
      case "ui.tool.result": {
        const { isError, output, toolName } = event.payload;
        const call = this.#close(event.payload);
        if (!isError && (toolName === TODO_TOOL || toolName === PLAN_TOOL)) return;
        const problem = paint("dim", oneLine(printable(output.trimStart().split("\n", 1)[0] ?? ""), DETAIL_LENGTH));
        line(isError ? `${paint("red", "✗")} ${call}  ${problem}` : `${paint("green", "✓")} ${call}`);
        return;
      }
      case "ui.todos":
        for (const todo of event.payload.todos) line(describeTodo(todo));
        return;
      case "plan.proposed":
        this.#plan = event.payload.plan;
        return;
      case "plan.accepted":
        line(`${paint("green", "✓")} The plan was accepted${event.payload.edited ? ", as edited" : ""}.`);
        return;
      case "ui.tool.blocked":
        // A plan that is not accepted is no refusal.
        if (event.payload.rule === "plan") return;
        line(
          `${paint("red", "⊘")} ${this.#close(event.payload)}  refused: ${oneLine(event.payload.reason, DETAIL_LENGTH)}`,
        );
        return;
      case "ui.skill.activated":
        line(paint("dim", `Using the skill ${oneLine(event.payload.skillName, DETAIL_LENGTH)}`));
        return;
      case "run.retrying":
      case "run.resumed": {
        const cutShort = event.payload.discardedMessageIds.some((id) => this.#streamed.delete(id));
        screen.endLine();
        line(
          paint("yellow", `${printable(event.payload.message)}${cutShort ? " The answer above starts again." : ""}`),
        );
        return;
      }
      case "run.notice":
        line(paint("yellow", printable(event.payload.message)));
        return;
      case "run.completed":
        if (this.#isStructured) {
          screen.rest();
          printJson(event.payload.output);
        } else if (!this.#said || event.payload.text === this.#plan) {
          screen.stream(printable(event.payload.text));
        }
        return;
      default:
        return;
    }
  }

  #say(messageId: string, text: string): void {
    this.#streamed.add(messageId);
    this.#said = true;
    this.#screen.stream(printable(text));
  }

  #close({ toolId, toolName }: { toolId: string; toolName: string }): string {
    const { summary = summariseCall(toolName, {}), flagged } = this.#openCalls.get(toolId) ?? {};
    this.#openCalls.delete(toolId);
    return flagged ? `${summary}  ${paint("yellow", "(flagged)")}` : summary;
  }
}

function lastLine(output: string): string {
  return printable(
    output
      .trimEnd()
      .split(/[\r\n]/)
      .at(-1) ?? "",
  );
}
