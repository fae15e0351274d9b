import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "../../../test/support/scratch.js";
import { createSdkMcpServer } from "../../sdk/index.js";
import { hasModelCredentials, loadSettings, type RuntimeOptions } from "./index.js";

/** A current folder with `work/` as the root, so that its `longrein.yaml` is in force. */
function setUp(files: Record<string, string | Uint8Array> = {}) {
  const cwd = scratchFolder({ "work/.keep": "", ...files });
  const load = (env: Record<string, string> = {}, options: RuntimeOptions = {}) =>
    loadSettings({ cwd, env: { HOME: cwd, LONGREIN_HOME: "home", WORKSPACES_ROOT: "work", ...env }, ...options });
  return { cwd, load };
}

const withYaml = (yaml: string | Uint8Array) => setUp({ "longrein.yaml": yaml });

describe("defaults", () => {
  it("serves the current folder on loopback, and writes nothing", () => {
    const cwd = scratchFolder();
    const settings = loadSettings({ cwd, env: { HOME: cwd, PORT: "" } });
    expect(settings).toMatchObject({ host: "127.0.0.1", port: 8082, workspacesRoot: cwd, warnings: [] });
    expect(settings.engines).toEqual({ spare: 1, max: 8, idleSeconds: 120, parkAfterSeconds: 30 });
    expect(settings.home.startsWith(cwd)).toBe(true);
    expect(existsSync(settings.home)).toBe(false);
    expect(hasModelCredentials(settings.model)).toBe(false);
  });

  it("fills in what an agent leaves out from the default agent", () => {
    const { agents } = withYaml("agents:\n  default: { maxTurns: 7 }\n  reader:\n    tools: [read, Task, LS]\n").load();
    expect(agents.get("reader")).toMatchObject({ maxTurns: 7, tools: ["Read", "Agent", "ListDir"] });
    expect(agents.get("careful")).toMatchObject({ maxTurns: 7, policy: { name: "careful" } });
    expect(agents.get("robot")).toMatchObject({ maxTurns: 10, tools: [], approvalTimeoutSeconds: 60 });
  });
});

describe("precedence", () => {
  it("puts options over the environment over the file", () => {
    const { load } = withYaml("port: 1\nengines: { max: 3, spare: 2 }\n");
    expect(load().port).toBe(1);
    expect(load({ PORT: "2" }).port).toBe(2);
    expect(load({ PORT: "2" }, { port: 0, engines: { spare: 0 } })).toMatchObject({
      port: 0,
      engines: { max: 3, spare: 0 },
    });
  });

  it("lets CLAUDE_MODEL replace the default agent's model, but not another agent's own", () => {
    const { load } = withYaml("agents: { default: { model: a }, own: { model: b }, heir: {} }");
    const { agents } = load({ CLAUDE_MODEL: "c" });
    expect(["default", "own", "heir"].map((name) => agents.get(name)?.model)).toEqual(["c", "b", "c"]);
  });
});

describe("finding longrein.yaml", () => {
  it("skips one in the root, says so, and goes on to the home's", () => {
    const { cwd, load } = setUp({ "longrein.yaml": "port: 1", "home/longrein.yaml": "port: 2" });
    const settings = load({ WORKSPACES_ROOT: "" });
    expect(settings.port).toBe(2);
    expect(settings.warnings).toEqual([expect.stringContaining(`--config ${join(cwd, "longrein.yaml")}`)]);
    expect(load({ WORKSPACES_ROOT: "" }, { config: "longrein.yaml" })).toMatchObject({ port: 1, warnings: [] });
  });

  it("skips a link to a file in the root", () => {
    const { cwd, load } = setUp({ "work/planted.yaml": "port: 1" });
    symlinkSync(join(cwd, "work/planted.yaml"), join(cwd, "longrein.yaml"));
    expect(load()).toMatchObject({ port: 8082, warnings: [expect.stringContaining("Skipped")] });
  });

  it("does not trust a folder's file because a command works in a subfolder", () => {
    const { cwd } = withYaml("port: 1");
    expect(loadSettings({ cwd, env: { HOME: cwd } }, join(cwd, "work")).port).toBe(8082);
  });

  it("reads a file saved on Windows", () => {
    expect(withYaml(Buffer.from("\ufeffport: 1\r\n\r\nagents:\r\n", "utf16le")).load().port).toBe(1);
  });

  it("reads the sandbox's mode in any letter case", () => {
    expect(withYaml("sandbox: { mode: Required }").load().sandbox.mode).toBe("required");
  });

  it("finds a policy beside the file that names it, and protects both", () => {
    const { cwd, load } = setUp({
      "etc/l.yaml": "agents: { a: { policy: p.yaml } }",
      "etc/p.yaml": "extends: careful",
    });
    const { configFiles } = load({}, { config: "etc/l.yaml" });
    expect(configFiles).toEqual(expect.arrayContaining([join(cwd, "etc/l.yaml"), join(cwd, "etc/p.yaml")]));
  });
});

it("reads each value as what is expected there", () => {
  const settings = withYaml(`port: "8090"
environments:
  default:
    env: { VERSION: 3.10, EMPTY: }
    setup: ! test -e broken
agents:
  a:
    systemPrompt:
    model: sonnet #the usual
    tools: Read, Grep
    memory: yes
    mcpServers:
      local:
        command: serve
        args: [1.10, 007]
        env:
          CHANNEL: #general
`).load();
  expect(settings).toMatchObject({ port: 8090, warnings: [expect.stringMatching(/longrein\.yaml:17: "#general"/)] });
  expect(settings.agents.get("a")).toMatchObject({
    systemPrompt: undefined,
    model: "sonnet",
    tools: ["Read", "Grep"],
    memory: true,
    mcpServers: { local: { args: ["1.10", "007"], env: { CHANNEL: "#general" } } },
    environment: { env: { VERSION: "3.10", EMPTY: "" }, setup: "! test -e broken" },
  });
});

describe("MCP servers", () => {
  it("fills in variables, and anchors relative programs to the file", () => {
    const { cwd, load } = withYaml(`agents:
  a:
    mcpServers:
      healthcare: {}
      local: { command: node, args: [./server.js, 8080], env: { LEVEL: "\${LEVEL:-info}" } }
      remote: { type: http, url: "https://example.org/mcp", headers: { Authorization: "Bearer \${KEY}" } }
`);
    const agent = load({ KEY: "k" }).agents.get("a");
    expect(agent?.mcpServers).toEqual({
      healthcare: "builtin",
      local: { type: "stdio", command: "node", args: [join(cwd, "server.js"), "8080"], env: { LEVEL: "info" } },
      remote: { type: "http", url: "https://example.org/mcp", headers: { Authorization: "Bearer k" } },
    });
    expect(() => load()).toThrow(/longrein\.yaml:6: .*KEY is not set/);
  });

  it("takes an in-process server from a program, and does not count it as Longrein's own", () => {
    const healthcare = createSdkMcpServer({ name: "healthcare", tools: [] });
    const { agents } = setUp().load({}, { agents: { a: { mcpServers: { healthcare } } } });
    expect(agents.get("a")?.mcpServers.healthcare).toBe(healthcare);
    expect(agents.get("a")?.ownServers).toEqual(["longrein"]);
  });
});

describe("faults", () => {
  it.each([
    ["engines:\n  spares: 2", /:2: .*unknown key "spares"/],
    ["sandbox:\n  mode: maybe", /:2: sandbox\.mode/],
    ["agents:\n  a:\n    tools:\n      - Read\n      - Bosh", /:5: .*unknown tool "Bosh"/],
    ["agents:\n  a:\n    policy: carefull", /:3: .*not a preset/],
    ["agents:\n  a:\n    mcpServers:\n      x:\n        comand: node", /:5: .*unknown key "comand"/],
    ["agents:\n  a:\n    mcpServers:\n      longrein: { command: x }", /:4: .*Longrein's own/],
    ["webhooks:\n  - url: https://example.org\n    secretEnv: HOOK", /:3: .*HOOK is not set/],
    ["webhooks:\n  - { url: 'https://me:word@example.org', secretEnv: A }", /:2: .*user or password/],
    [
      "webhooks:\n  - { url: 'https://example.org', secretEnv: A }\n  - { url: 'https://example.org', secretEnv: B }",
      /:2: .*two secrets/,
    ],
  ])("names the line in %j", (yaml, message) => {
    expect(withYaml(yaml).load).toThrow(message);
  });

  it.each([
    ["PORT", "http"],
    ["PORT", "70000"],
    ["MAX_AGENT_TURNS", "0"],
    ["ENABLE_HOOKS", "flase"],
    ["WORKSPACES_ROOT", "missing"],
    ["GLOBAL_SKILLS_PATH", "missing"],
    ["LONGREIN_HOME", "work/.keep"],
    ["ANTHROPIC_BASE_URL", "localhost:4000"],
    ["LONGREIN_DATABASE_URL", "mysql://db"],
  ])("names %s when it is %j", (name, value) => {
    expect(() => setUp().load({ [name]: value })).toThrow(name);
  });

  it("never repeats a secret", () => {
    expect(() => setUp().load({ ANTHROPIC_API_KEY: "sk secret" })).toThrow(/^ANTHROPIC_API_KEY(?!.*secret)/);
  });

  it("warns when the policy is off", () => {
    const settings = setUp().load({ ENABLE_HOOKS: "False" });
    expect(settings).toMatchObject({ policyEnabled: false, warnings: [expect.stringContaining("ENABLE_HOOKS")] });
  });
});

it("passes on only the chosen cloud's variables", () => {
  const { model } = setUp().load({ CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "eu-west-1", GOOGLE_CLOUD_PROJECT: "p" });
  expect(model.cloudEnv).toEqual({ CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "eu-west-1" });
});

it("accepts the example in the manual", () => {
  const page = readFileSync(new URL("../../../docs/configuration.md", import.meta.url), "utf8");
  const settings = withYaml(/```yaml\n(engines:[^`]+)```/.exec(page)?.[1] ?? "").load({
    HOOK_SECRET: "s",
    TRACKER_TOKEN: "t",
  });
  expect(settings.agents.get("reviewer")?.maxBudgetUsd).toBe(2);
  expect(settings.webhooks).toEqual([{ url: "https://example.org/hook", secret: "s", events: ["approval.requested"] }]);
});

it("reads the manual's fallback and prices, and refuses a price for an alias at its line", () => {
  const loadText = (text: string) => {
    const home = scratchFolder({ "longrein.yaml": text });
    return loadSettings({ env: {}, home, cwd: home, workspacesRoot: scratchFolder() });
  };
  const page = readFileSync(new URL("../../../docs/model.md", import.meta.url), "utf8");
  const { agents, prices } = loadText(Array.from(page.matchAll(/```yaml\n(.*?)```/gs), ([, yaml]) => yaml).join(""));
  expect([agents.get("careful").fallbackModel, prices.get("house-model-1").output]).toEqual(["sonnet", 15]);
  expect(() => loadText("prices:\n  sonnet: { input: 1, output: 2 }")).toThrow(/longrein\.yaml:2: .*full name/);
});
