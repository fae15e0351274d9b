import { Plugin } from "../../src/workspaces/setup/plugins/plugin.js";
import { type Case, files, kept, nested, times, x } from "./case.js";
import type { Probes } from "./probes.js";
import type { Files } from "./zip.js";

const report = (via: Probes, given: Files): Promise<string> => via.read("/workspaces/setup", given);
const settings = (via: Probes, value: object): Promise<string> =>
  report(via, { ".claude/settings.json": JSON.stringify(value) });
const rule = (via: Probes, paths: string): Promise<string> =>
  report(via, { ".claude/rules/a.md": `---\npaths: ${paths}\n---\nA` });

async function hooks(via: Probes, text: string): Promise<string> {
  const plugin = new Plugin("a", via.workspace({ "hooks/hooks.json": text }));
  plugin.hooks();
  return `200 ${JSON.stringify(plugin.files.items.at(-1))}`;
}

/** One command reads this many files, each in a folder with instructions of its own. */
async function instructionsBrought(count: number, via: Probes): Promise<string> {
  const command = `cat ${times(count, (i) => `${i}/a`).join(" ")}`;
  const given = { ...files(count, (i) => [`${i}/a`, ""]), ...files(count, (i) => [`${i}/CLAUDE.md`, `Rule-${i}`]) };
  await via.agentCall("Bash", { command }, given);
  return kept(new Set(JSON.stringify(via.rig.model.requests.at(-1)).match(/Rule-\d+/g)).size, count);
}

// biome-ignore format: one case a line
export const SETUP: Case[] = [
  ["set-up: file", 200_000, 100_000_000, /over 200000 bytes/, (n, via) => report(via, { ".claude/commands/a.md": x(n) })],
  ["set-up: entries", 1000, 3000, /first 1000 entries/, (n, via) => report(via, files(n, (i) => [`.claude/commands/${i}.md`, "A"]))],
  ["set-up: inline shell", 50, 20_000, /over 50 inline/, (n, via) => report(via, { ".claude/commands/a.md": "!`a`\n".repeat(n) })],
  ["set-up: permissions", 5000, 20_000, /may have 5000 rules/, (n, via) => settings(via, { permissions: { deny: times(n, () => "Bash") } })],
  ["set-up: permission", 4090, 190_000, /over 4096 characters/, (n, via) => settings(via, { permissions: { deny: [`Bash(${x(n)})`] } })],
  ["set-up: hooks", 100, 10_000, /first 100 hooks/, (n, via) => hooks(via, JSON.stringify({ Stop: times(n, () => ({ command: "a" })) }))],
  ["set-up: plugin's JSON", 199, 90_000, /200 levels|nests too deeply/, (n, via) => hooks(via, `{"description":${nested(n)}}`)],
  ["set-up: patterns", 1000, 20_000, /over 1000 patterns/, (n, via) => rule(via, times(n, () => "a").join())],
  ["set-up: files of one call", 50, 500, /Kept 50\./, instructionsBrought],
  ["set-up: report", 4999, 20_000, /ends at 5000 folders/, (n, via) => report(via, files(n, (i) => [`${i}/a`, ""]))],
  ["set-up: pattern", 1024, 60_000, /over 1024 characters/, (n, via) => rule(via, x(n))],
];
