import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ClaudeAgentOptions, SDKMessage } from "longrein/sdk";
import { type Script, startScriptedModel } from "longrein/testing";

export interface Example extends AsyncDisposable {
  /** An empty folder, removed at the end. */
  cwd: string;
  options: ClaudeAgentOptions;
}

/** With ANTHROPIC_API_KEY set, an example talks to the real model. Without it, a scripted one plays `script`. */
export async function setUp(script: Script): Promise<Example> {
  const cwd = await realpath(await mkdtemp(join(tmpdir(), "longrein-example-")));
  const config = await mkdtemp(join(tmpdir(), "longrein-example-config-"));
  const model = process.env.ANTHROPIC_API_KEY ? undefined : await startScriptedModel(script);
  const env = { ...model?.env, CLAUDE_CONFIG_DIR: config };
  return {
    cwd,
    options: { cwd, env, model: "sonnet", permissionMode: "default", settingSources: [] },
    async [Symbol.asyncDispose](): Promise<void> {
      await model?.close();
      for (const folder of [cwd, config]) await rm(folder, { recursive: true, force: true });
    },
  };
}

/** Prints what the agent says, the tools that it calls, and what they return. */
export async function print(messages: AsyncIterable<SDKMessage>): Promise<void> {
  for await (const message of messages) {
    if (message.type !== "assistant" && message.type !== "user") continue;
    if (typeof message.message.content === "string") continue;
    for (const block of message.message.content) {
      if (block.type === "text") console.log(block.text);
      if (block.type === "tool_use") console.log(`> ${block.name} ${JSON.stringify(block.input)}`);
      if (block.type === "tool_result") console.log(`< ${JSON.stringify(block.content)}`);
    }
  }
}
