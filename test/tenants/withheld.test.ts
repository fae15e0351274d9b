import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { reachy } from "../../src/extensions/reachy/extension.js";
import { agentOf } from "../../src/runtime/plan/agents.js";
import { planRun } from "../../src/runtime/plan/plan.js";
import { ToolChoice } from "../../src/runtime/plan/tool-choice.js";
import { startServices } from "../support/notifications.js";
import { scratchFolder, writeFiles } from "../support/scratch.js";
import { startTeam } from "../team/team.js";

// These runs are only planned, and their calls only judged.
it("keeps the robot, WebFetch, a plugin's other tools, other models and private services from a tenant", async () => {
  const services = await startServices();
  const team = await startTeam({
    ...services.settings,
    engines: { spare: 0 },
    plugins: { kit: scratchFolder({ ".mcp.json": JSON.stringify({ db: { command: "true" } }) }) },
    agents: { default: { models: ["haiku"], tools: ["Read", "Agent", "WebFetch", "mcp__plugin_kit_db__find"] } },
  });
  const { client } = await team.member("app", { scopes: ["admin"], tenant: "acme" });
  const root = join(team.home, "tenants/acme/workspaces");
  mkdirSync(root, { recursive: true });
  const helper = (model: string) => `---\nname: ${model}\ndescription: Helps.\nmodel: ${model}\n---\nHelp.\n`;
  writeFiles(root, { ".claude/agents/opus.md": helper("opus"), ".claude/agents/haiku.md": helper("haiku") });
  const context = { ...team.core, hooks: [reachy.open(team.core)] };
  const plan = (tenant: string | null, agent: string, request = {}) =>
    planRun(context, { workspace: tenant ? root : team.root, tenant, agent, user_id: null, preamble: null }, request);
  const notices = ({ opening }) => opening.events.map(({ payload }) => payload.message).join();

  expect(Object.keys((await plan(null, "robot")).spec.mcpServers)).toContain("reachy");
  const robot = await plan("acme", "robot");
  expect(robot.spec.mcpServers).toEqual({});
  expect(notices(robot)).toContain("without the server reachy");

  expect((await plan(null, "default")).spec.tools).toContain("WebFetch");
  // As the gateway asks for it.
  const ours = await plan("acme", "default", { needs: { gate: { allowPublicFetch: true } } });
  expect(ours.spec.tools).toEqual(["Read", "Agent"]);
  expect(ours.unavailable("WebFetch")).toMatchObject({ tier: "forbidden" });
  expect(notices(ours)).toContain("without WebFetch");

  const tierOf = async (input: object) =>
    (await ours.judge({ tool: "Agent", input: { prompt: "Go.", description: "Go", ...input } }, ours.place)).tier;
  for (const refused of [{ subagent_type: "opus" }, { model: "opus" }]) expect(await tierOf(refused)).toBe("forbidden");
  for (const allowed of [{ subagent_type: "haiku" }, {}]) expect(await tierOf(allowed)).toBe("autonomous");
  const flow = { key: "own", title: "Own", steps: [{ id: "work", role: "Work.", model: "opus" }] };
  await expect(client.flows.start({ flow, workingDirectory: "." })).rejects.toMatchObject({
    code: "model_not_allowed",
  });

  const setup = JSON.stringify({ overrides: { tools: ["Read"] } });
  const overridden = agentOf(team.settings, { agent: "default", tenant: "acme", setup });
  const choice = new ToolChoice(team.settings.tools, overridden, {});
  expect(["find", "drop"].map((tool) => choice.has(`mcp__plugin_kit_db__${tool}`))).toEqual([true, false]);
  await expect(client.threads.create({ overrides: { tools: ["mcp__plugin_kit_db__drop"] } })).rejects.toMatchObject({
    code: "operator_only",
  });

  const { channel } = services.ntfy();
  await team.client.notifications.add(channel);
  await expect(client.notifications.add(channel)).rejects.toMatchObject({ code: "address_refused" });
});
