import { join } from "node:path";
import type { SetupItem } from "../protocol/setup.js";
import { reportOn } from "../runtime/plan/setup.js";
import { reportOnPlugins } from "../runtime/plugins/report.js";
import type { Settings } from "../runtime/settings/index.js";
import { Boundary, isFolder, namesIn, resolveWorkspace } from "../util/paths.js";
import { type Finding, ok, warning } from "./finding.js";

const MAX_WORKSPACES = 100;
const HAS_SETUP = /^(?:claude(?:\.local)?\.md|agents\.md|\.claude|\.mcp\.json)$/i;

/** For the root and each of its folders that has a set-up, and for each plugin: what is in use, and a line for each thing that is not. */
export async function* setupFindings(settings: Settings): AsyncGenerator<Finding> {
  const check = "set-up";
  const { workspacesRoot: root } = settings;
  const names = [
    ".",
    ...namesIn(root)
      .sort()
      .filter((name) => !name.startsWith(".")),
  ].filter((name) => isWorkspace(settings, name) && namesIn(join(root, name)).some((each) => HAS_SETUP.test(each)));
  for (const name of names.slice(0, MAX_WORKSPACES)) {
    const { trusted, items } = await reportOn(settings, resolveWorkspace(root, name));
    if (items.length === 0) continue;
    yield { check, ...ok(printable(`${name} (${trusted ? "trusted" : "not trusted"}): ${summaryOf(items)}`)) };
    yield* warningsOf(check, name, items);
  }
  if (names.length > MAX_WORKSPACES)
    yield { check, ...warning(`Only the first ${MAX_WORKSPACES} workspaces are shown. The console has each one's.`) };
  yield* pluginFindings(settings);
}

async function* pluginFindings(settings: Settings): AsyncGenerator<Finding> {
  const check = "plugin";
  const all = await reportOnPlugins(settings, [...settings.agents.values()]);
  for (const name of settings.plugins.keys()) {
    const [whole, ...items] = all.filter(({ plugin }) => plugin === name);
    if (!whole) yield { check, ...warning(`${name}: no agent lists it under plugins.`) };
    else if (whole.status === "skipped") yield { check, status: "fail", detail: printable(whole.detail) };
    else yield { check, ...ok(printable(`${name}: ${whole.detail.slice(0, -1)}; ${summaryOf(items)}`)) };
    yield* warningsOf(check, name, items);
  }
}

function* warningsOf(check: string, folder: string, items: readonly SetupItem[]): Generator<Finding> {
  for (const { file, line, detail } of items.filter(({ status }) => status === "skipped"))
    yield { check, ...warning(printable(`${join(folder, file)}${line ? `:${line}` : ""}: ${detail}`)) };
}

function isWorkspace({ workspacesRoot, home }: Settings, name: string): boolean {
  const folder = new Boundary(workspacesRoot, [home]).locate(name);
  return folder !== undefined && isFolder(folder);
}

function summaryOf(items: readonly SetupItem[]): string {
  const filesThatAre = (wanted: SetupItem["status"]): string =>
    [...new Set(items.flatMap(({ status, file }) => (status === wanted ? file : [])))].join(", ");
  const [used, waiting] = [filesThatAre("used"), filesThatAre("on_demand")];
  return [used && `uses ${used}`, waiting && `on demand ${waiting}`].filter(Boolean).join("; ") || "nothing is in use";
}

/** A repository's names and keys must not steer the terminal. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, " ");
}
