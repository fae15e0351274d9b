import { join } from "node:path";
import { type Options, type Query, query, type SDKUserMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { Queue } from "../src/sdk/queue.js";
import type { Rig } from "./rig.js";

/** The SDK's own sandbox, with no way round it. */
export const SANDBOX = { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false };

/** The baseline: the official SDK alone, with the same model, prompt and tools, and no policy or log. */
export class BareSession {
  readonly #prompts = new Queue<SDKUserMessage>();
  readonly #query: Query;

  constructor(rig: Rig, more: Options = {}) {
    this.#query = query({
      prompt: this.#prompts.read(undefined),
      options: {
        cwd: rig.workspace,
        env: { ...rig.env, CLAUDE_CONFIG_DIR: join(rig.folder, "bare") },
        model: "sonnet",
        systemPrompt: { type: "preset", preset: "claude_code" },
        tools: ["Read", "Write", "Edit", "Bash", "Grep", "Glob", "Agent"],
        permissionMode: "default",
        settingSources: [],
        includePartialMessages: true,
        ...more,
      },
    });
  }

  /** Sends a prompt, and calls `onText` with each chunk until the result. */
  async ask(prompt: string, onText: (text: string) => void): Promise<void> {
    this.#prompts.push({ type: "user", parent_tool_use_id: null, message: { role: "user", content: prompt } });
    for (;;) {
      const { value } = await this.#query.next();
      if (!value || value.type === "result") return;
      const event = value.type === "stream_event" ? value.event : undefined;
      if (event?.type === "content_block_delta" && event.delta.type === "text_delta") onText(event.delta.text);
    }
  }

  close(): void {
    this.#query.close();
  }
}
