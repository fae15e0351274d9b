// What must end with a process that is killed. Each search resolves with whatever has not.
import { settled } from "./patience.js";
import { commandOf, descendantsOf, isAlive, isAmong, kill, liveProcesses, ownerOf, type Process } from "./processes.js";
import { isMcpServer } from "./settings.js";

const isEmpty = (found: readonly Process[]): boolean => found.length === 0;

/** Those of the family are ours to end. */
export async function survivorsOf(family: readonly Process[]): Promise<string[]> {
  return namesOf(await settled(() => family.filter(isAlive), isEmpty), kill);
}

/** Processes that work in the folder and descend from no member: they left their family before it was listed. */
export async function straysIn(folder: string): Promise<string[]> {
  const look = (): Process[] => {
    const all = liveProcesses();
    const ours = descendantsOf(process.pid, all);
    return all.filter((each) => each.cwd.startsWith(`${folder}/workspaces/`) && !isAmong(ours, each));
  };
  const strays = look();
  return namesOf(await settled(() => strays.filter(isAlive), isEmpty));
}

/** To be called just before the engine is killed. Its thread's box stays, less the commands that it was waiting for. */
export function searchAfterEngine(engine: Process, all: readonly Process[]): () => Promise<string[]> {
  const owner = ownerOf(engine);
  const here = all.filter(({ cwd }) => cwd === engine.cwd);
  const commands = here.filter((each) => /^bash act\.sh (ask|free) /.test(commandOf(each)) && ownerOf(each) === owner);
  const view = all.filter(({ pid }) => pid === engine.parent);
  // Nothing tells whose MCP server is whose, so there must be no more of them than of engines.
  const servers = here.filter((each) => isMcpServer(commandOf(each)));
  const others = here.filter(({ name, pid }) => name === "claude" && pid !== engine.pid);
  const surplus = (): Process[] => servers.filter(isAlive).slice(others.filter(isAlive).length);
  return async () => [
    ...(await survivorsOf([...view, ...descendantsOf(engine.pid, all), ...commands])),
    ...namesOf(await settled(surplus, isEmpty)),
  ];
}

function namesOf(orphans: readonly Process[], then: (orphan: Process) => void = () => {}): string[] {
  const names = orphans.map((orphan) => `"${commandOf(orphan).slice(0, 200)}" (${orphan.pid})`);
  orphans.forEach(then);
  return names;
}
