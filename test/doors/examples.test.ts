import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, it } from "vitest";
import { CLI, startProcess } from "../support/cli.js";
import { cleanEnv, scriptedModel } from "../support/engine.js";
import { compiledExample } from "../support/examples.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/server.js";
import { writes } from "./support.js";

const script = [writes("hello.txt"), "I wrote it."];

function startExample(name: string, args: string[], env: Record<string, string>) {
  const [program, file] = name.endsWith(".sh")
    ? ["sh", `examples/doors/${name}`]
    : [process.execPath, compiledExample(`doors/${name.replace(/\.ts$/, "")}`)];
  return startProcess(program, [file, ...args], { env: cleanEnv(env) });
}

async function expectWritten(example, folder: string) {
  expect(await example.done).toMatchObject({ code: 0, stdout: expect.stringContaining("I wrote it.") });
  expect(readFileSync(join(folder, "hello.txt"), "utf8")).toBe("written\n");
}

it.for(["gateway.ts", "use-chat.ts", "curl.sh"])("runs %s against a server", async (name, { skip }) => {
  skip(name === "curl.sh" && !findProgram("curl"));
  const { url, token, root } = await startTestServer({ script });
  await expectWritten(startExample(name, [], { LONGREIN_URL: url, LONGREIN_TOKEN: token }), root);
});

it.for(["run-to-completion.ts", "ai-sdk-tool.ts"])("runs %s with no server", async (name) => {
  const folder = scratchFolder();
  await expectWritten(startExample(name, [folder], (await scriptedModel(script)).env), folder);
});

it("runs client-tool.ts", async () => {
  const { url, token } = await startTestServer({
    script: ({ toolResults }) =>
      toolResults[0]?.text ?? { toolCalls: [{ name: "find_order", input: { number: 1042 } }] },
  });
  const example = startExample("client-tool.ts", [], { LONGREIN_URL: url, LONGREIN_TOKEN: token });
  expect(await example.done).toMatchObject({ code: 0, stdout: expect.stringContaining('{"status":"shipped"}') });
});

it("runs approval-proxy.ts", async () => {
  const folder = scratchFolder();
  const example = startExample("approval-proxy.ts", [folder], (await scriptedModel(script)).env);
  await example.waitFor(/Approve\? /);
  example.type("y\n");
  await expectWritten(example, folder);
});

it.skipIf(!findProgram("python3"))("runs terminal-chat.sh in a terminal", async () => {
  const [folder, bin] = [scratchFolder(), scratchFolder({ longrein: `#!/bin/sh\nexec node "${CLI}" "$@"\n` })];
  chmodSync(join(bin, "longrein"), 0o755);
  const env = cleanEnv({
    ...(await scriptedModel(script)).env,
    PATH: bin + delimiter + process.env.PATH,
    TERM: "xterm",
  });
  const inTerminal = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])"];
  const command = ["sh", "examples/doors/terminal-chat.sh", "--cwd", folder];
  const chat = startProcess("python3", [...inTerminal, ...command], { env });
  for (const [prompt, reply] of [
    [/^> /m, "Write hello.txt\r"],
    [/Approve\?/, "y\r"],
    [/I wrote it\.[\s\S]*^> /m, "\u0004"],
  ]) {
    await chat.waitFor(prompt);
    chat.type(reply);
  }
  await expectWritten(chat, folder);
});
