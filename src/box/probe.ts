import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf } from "../protocol/errors.js";
import { settlesWithin } from "../util/abort.js";
import { hostPrograms, realPathSoFar } from "../util/paths.js";
import { shellWord } from "../util/text.js";
import { Box } from "./box.js";
import { BUILT_IN_ENVIRONMENT } from "./environment.js";
import { ThreadFolders } from "./folders.js";
import type { BoxHost } from "./host.js";
import { IN_BOX } from "./paths.js";
import { makeScratchFolder } from "./scratch-root.js";
import { ShellCall, STAND_IN } from "./shell-call.js";
import type { BoxSpec, Programs } from "./spec.js";
import { Switchboard } from "./switchboard.js";
import { SHELL, View } from "./view.js";

const PROBE_MS = 20_000;
const NAMESPACES_REFUSED = /namespace|uid map|RTM_NEW|Operation not permitted|Permission denied/i;

function locate(name: string): string {
  const folders = hostPrograms(name).map((path) => dirname(path));
  // The system's own shows with either view.
  const folder = folders.find((each) => /^(\/usr)?\/bin$/.test(each)) ?? folders[0];
  if (folder) return join(realPathSoFar(folder), name);
  throw new Error(`${name} is not installed (apt-get install bubblewrap socat)`);
}

function isSet(setting: string, value: string): boolean {
  const file = `/proc/sys/${setting.replaceAll(".", "/")}`;
  return existsSync(file) && readFileSync(file, "utf8").trim() === value;
}

/** What lets an ordinary program make user namespaces on this machine. */
export function remedyFor(failure: string): string {
  if (!NAMESPACES_REFUSED.test(failure)) return "";
  if (isSet("kernel.apparmor_restrict_unprivileged_userns", "1"))
    return " AppArmor restricts user namespaces here, as on Ubuntu 24.04: give bwrap a profile with `userns,` (docs/sandbox.md has one), or run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`.";
  if (existsSync("/.dockerenv") || existsSync("/run/.containerenv"))
    return " In a container, start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
  return " Allow user namespaces: `sysctl user.max_user_namespaces=15000`, and `kernel.unprivileged_userns_clone=1` where that exists. docs/sandbox.md covers Ubuntu 24.04 and Docker.";
}

/** Does what an engine does with a command: from its view, through its shell, into a box. */
async function runThroughBoth(host: BoxHost, scratch: string, cleanUp: (() => unknown)[]): Promise<void> {
  const [workspace, engine] = [join(scratch, "workspace"), join(scratch, "engine")];
  for (const folder of [workspace, engine]) mkdirSync(folder);
  const sight = {
    workspace,
    view: BUILT_IN_ENVIRONMENT.view,
    mounts: [],
    repository: [],
    toolchains: [],
    hidden: [],
    withheld: [],
    readOnly: [],
  };
  const spec: BoxSpec = { sight, environment: BUILT_IN_ENVIRONMENT, trusted: false };
  const folders = ThreadFolders.of(scratch, "thread");
  const switchboard = await Switchboard.start();
  cleanUp.unshift(() => switchboard.close());
  const box = await Box.start({ host, spec, folders, ask: async () => ({ allowed: false, reason: "" }), onHeld() {} });
  cleanUp.unshift(() => box.close());
  const view = new View({
    host,
    switchboard,
    spec,
    folders,
    scratch: engine,
    sessionId: "probe",
    servers: {},
    closing: box.ended,
  });
  const command = "echo through > /tmp/probe";
  const handlers = { afterwards: async (): Promise<string[]> => [], onUnheardEnd(): void {} };
  view.expected.add(new ShellCall({ box, runId: "probe", text: command, inBackground: false, ...handlers }));
  const output = `${IN_BOX.tasks}/probe`;
  const line = `${SHELL} -c ${shellWord(`${STAND_IN} ${shellWord(command)}`)} >${output} 2>&1`;
  const args = ["--norc", "-c", `${line}; ${host.programs.cat} ${output} /tmp/probe`];
  const child = view.spawn({ command: host.programs.bash, args, env: { PATH: "" } });
  cleanUp.unshift(() => child.kill("SIGKILL"));
  const said = Promise.all([text(child.stdout), text(child.stderr)]);
  if (!(await settlesWithin(said, PROBE_MS))) throw new Error("a trial command did not end.");
  const answer = (await said).join("").trim();
  if (answer !== "through") throw new Error(answer || "a trial command printed nothing.");
}

/** The programs that make boxes, once a real command has run in one; or why none can be made, with the remedy. */
export async function probeBoxes(enginePath: string): Promise<Programs | { reason: string }> {
  let programs: Programs;
  try {
    const [bwrap, socat] = [locate("bwrap"), locate("socat")];
    programs = {
      bwrap,
      socat,
      bash: locate("bash"),
      setsid: locate("setsid"),
      cat: locate("cat"),
    };
  } catch (error) {
    return { reason: messageOf(error) };
  }
  const scratch = makeScratchFolder();
  const cleanUp: (() => unknown)[] = [];
  const toolchains = { env: { PATH: "" }, folders: [], homeFiles: {} };
  const places = { boxesPath: scratch, recordsFolder: join(scratch, "records"), enginePath };
  try {
    await runThroughBoth(
      { programs, operatorEnv: {}, toolchains, cgroups: [], serverPort: 0, ...places },
      scratch,
      cleanUp,
    );
    return programs;
  } catch (error) {
    const failure = messageOf(error).replace(/\.?$/, ".");
    return { reason: `a box cannot be made here: ${failure}${remedyFor(failure)}`.replace(/\.$/, "") };
  } finally {
    for (const step of cleanUp) await step();
    await rm(scratch, { recursive: true, force: true });
  }
}
