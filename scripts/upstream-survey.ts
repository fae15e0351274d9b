// Reads names from the installed Agent SDK and its engine. Nothing else of theirs is copied.
import { readdirSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import { query, type SDKSystemMessage } from "../src/sdk/index.js";
import { startScriptedModel } from "../src/testing/index.js";

export const SDK_PACKAGE = "@anthropic-ai/claude-agent-sdk";

export interface Survey {
  "VERSION.json": { package: string; sdk: string; engine: string };
  "API_MANIFEST.json": Record<"values" | "types" | "options" | "queryMethods" | "hookEvents", string[]>;
  "TOOLS_MANIFEST.json": { builtIn: string[]; offeredByDefault: string[] };
}

const SDK_FOLDER = dirname(createRequire(import.meta.url).resolve(SDK_PACKAGE));

function namesIn(text: string, pattern: RegExp): string[] {
  const names = [...new Set([...text.matchAll(pattern)].flatMap(([, name]) => name ?? []))].sort();
  if (names.length === 0) throw new Error(`Nothing in the SDK's declarations matches ${pattern}. Update this script.`);
  return names;
}

/** The declarations are machine-written: a block ends at the first brace in column one, and members are indented once. */
function membersOf(declarations: string, opening: string): string[] {
  const body = new RegExp(`^export declare ${opening}\\b.*\\{$([^]*?)^\\}`, "m").exec(declarations)?.[1] ?? "";
  return namesIn(body, /^ {4}(?:readonly )?(\w+)\??[:(<]/gm);
}

function listedIn(declarations: string, constant: string): string[] {
  return namesIn(
    new RegExp(`^export declare const ${constant}:.*`, "m").exec(declarations)?.[0] ?? "",
    /['"](\w+)['"]/g,
  );
}

/** What the engine says of itself when it starts, with a home and an environment of its own. */
async function engineGreeting(): Promise<SDKSystemMessage> {
  const home = await mkdtemp(join(tmpdir(), "longrein-upstream-"));
  await using model = await startScriptedModel(["Hello."]);
  const env = { PATH: process.env.PATH, HOME: home, CLAUDE_CONFIG_DIR: join(home, ".claude"), ...model.env };
  try {
    const options = { cwd: home, env, inheritEnv: false, settingSources: [], permissionMode: "default" as const };
    for await (const message of query({ prompt: "Hello.", options })) {
      if (message.type === "system" && message.subtype === "init") return message;
    }
    throw new Error("The engine did not introduce itself.");
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

export async function surveyUpstream(): Promise<Survey> {
  const read = (file: string): string => readFileSync(join(SDK_FOLDER, file), "utf8").replaceAll("\r\n", "\n");
  const declarations = read("sdk.d.ts");
  const { version } = z.object({ version: z.string() }).parse(JSON.parse(read("package.json")));
  const engine = await engineGreeting();
  return {
    "VERSION.json": { package: SDK_PACKAGE, sdk: version, engine: engine.claude_code_version },
    "API_MANIFEST.json": {
      values: namesIn(declarations, /^export declare (?:function|const|class) (\w+)/gm),
      types: namesIn(declarations, /^export declare (?:type|interface) (\w+)/gm),
      options: membersOf(declarations, "type Options"),
      queryMethods: membersOf(declarations, "interface Query"),
      hookEvents: listedIn(declarations, "HOOK_EVENTS"),
    },
    "TOOLS_MANIFEST.json": {
      builtIn: listedIn(declarations, "BUILTIN_TOOL_NAMES"),
      offeredByDefault: engine.tools.toSorted(),
    },
  };
}

/** The source files under `folder` that import the Agent SDK, in any form. */
export function importersOfSdk(folder: string): string[] {
  const importsIt = new RegExp(`\\b(?:from|import|require)\\s*\\(?\\s*["'\`]${SDK_PACKAGE}["'\`/]`);
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.[cm]?[jt]sx?$/.test(file) && importsIt.test(readFileSync(join(folder, file), "utf8")))
    .map((file) => file.replaceAll("\\", "/"))
    .sort();
}

/** One line for each name or version in which a recorded file differs from what is installed. */
export function drift(file: string, recorded: Record<string, unknown>, installed: Record<string, unknown>): string[] {
  return Object.keys({ ...recorded, ...installed }).flatMap((key) => {
    const [before, now] = [[recorded[key] ?? []].flat(), [installed[key] ?? []].flat()];
    return [
      ...before.filter((name) => !now.includes(name)).map((name) => `${file}: ${key} has lost ${name}`),
      ...now.filter((name) => !before.includes(name)).map((name) => `${file}: ${key} has gained ${name}`),
    ];
  });
}
