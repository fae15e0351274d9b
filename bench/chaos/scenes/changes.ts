// A person rewinds a run or applies a branch, and takes that back, with uncommitted files of their own in the workspace.
import { existsSync, mkdirSync, watch } from "node:fs";
import { join } from "node:path";
import type { BranchStatus } from "../../../src/protocol/branches.js";
import type { Run } from "../../../src/protocol/runs.js";
import { UNFINISHED } from "../../../src/workspaces/checkpoints/whole.js";
import { serverOf } from "../box-server.js";
import type { ChangeEvidence } from "../checks/change.js";
import { Conversation } from "../conversation.js";
import { settled } from "../patience.js";
import { COMMITTED, differences, FileSet, type Files } from "../workspace.js";
import type { Setting } from "./scene.js";

const MAX_CHANGES = 6;
/** Of the file system: a file is written as a draft, and then renamed. */
const EVENTS_PER_CHANGE = 2;
/** What the person has not committed: one file from before the run, and one from after it. */
const EARLIER = { "mine.txt": "Edited, and not committed.\n" };
const PERSONS = { ...EARLIER, "untracked.txt": "Made after the run.\n" };

interface Change extends Pick<ChangeEvidence, "name" | "after"> {
  path: string;
  json: object;
  isRecorded(): Promise<boolean>;
}

/** How long the last of each took. */
const durations = new Map<string, number>();

/** Calls `strike` at any time in a request, among its writes, or just after its commit. Returns the function that stops it. */
function aim(
  roll: (purpose: string) => number,
  strike: () => void,
  { files, plans, changes, ms }: { files: FileSet; plans: string; changes: number; ms: number },
): () => void {
  if (roll("aim") < 0.25) {
    const timer = setTimeout(strike, roll("delay") * ms);
    return () => clearTimeout(timer);
  }
  let eventsToGo = Math.ceil(roll("writes") * EVENTS_PER_CHANGE * changes);
  const watcher =
    roll("aim") < 0.75
      ? watch(files.folder, () => --eventsToGo === 0 && strike())
      : watch(plans, (_, name) => name?.endsWith(".json") && !existsSync(join(plans, name)) && strike());
  return () => watcher.close();
}

/** Makes a change and takes it back in turn, while kills are wanted. Says whether it stands at the end. */
async function toAndFro(
  { stage, workspace }: Setting,
  conversation: Conversation,
  { job, state }: { job: string; state: "rewind" | "apply" },
  [change, undo]: [Change, Change],
): Promise<boolean> {
  const { deployment, killer, dice } = stage;
  const files = new FileSet(workspace);
  const plans = join(deployment.home, "checkpoints", UNFINISHED);
  mkdirSync(plans, { recursive: true });

  async function tryOnce({ name, after, path, json, isRecorded }: Change, number: number): Promise<boolean> {
    const roll = (purpose: string): number => dice(job, number, purpose);
    const before = files.read();
    const changing = differences(before, after);
    const saved: Files = {};
    let [isInFlight, wasHalfMade] = [true, false];
    const whileDown = (): void => {
      const left = files.read();
      wasHalfMade = [before, after].every((whole) => differences(left, whole).length > 0);
      const edited = changing[Math.floor(roll("file") * changing.length)];
      if (edited === undefined || roll("save") < 0.5) return;
      saved[edited] = "Saved while Longrein was down.\n";
      files.put(edited, saved[edited]);
    };
    const offer = (): void => void killer.offer({ state, holds: () => isInFlight, whileDown });

    const outcome = await deployment.attempt((http) => {
      const stopAiming = aim(roll, offer, { files, plans, changes: changing.length, ms: durations.get(name) ?? 100 });
      const sentAt = Date.now();
      return http
        .json("POST", path, { json })
        .then(() => durations.set(name, Date.now() - sentAt))
        .finally(() => {
          isInFlight = false;
          stopAiming();
        });
    });

    const look = async (): Promise<ChangeEvidence> => ({
      ...{ kind: "change", job, name, before, after, isAnswered: outcome !== undefined },
      isRecorded: await isRecorded(),
      ...{ persons: { ...PERSONS, ...saved }, wasHalfMade, found: files.read() },
      hasProcesses: state === "rewind" && serverOf(deployment, job) !== undefined,
    });
    // What a dead server left half made may be taken back by a worker, which the next server does not wait for.
    const isWhole = ({ isRecorded, found }: ChangeEvidence): boolean =>
      differences(found, { ...(isRecorded ? after : before), ...saved }).length === 0;
    const evidence = outcome ? await look() : await settled(look, isWhole);
    conversation.isSound &&= stage.judge(evidence);
    // The person takes their edit back, or it would be in the next change's way.
    for (const edited of Object.keys(saved)) files.put(edited, (evidence.isRecorded ? after : before)[edited]);
    return evidence.isRecorded;
  }

  let stands = false;
  for (let number = 0; number < MAX_CHANGES && conversation.isSound && (number === 0 || killer.wants(state)); number++)
    if (await tryOnce(stands ? undo : change, number)) stands = !stands;
  return stands;
}

export async function rewindScene(setting: Setting): Promise<Conversation> {
  const { stage, workspace, newJob } = setting;
  const files = new FileSet(workspace);
  files.become({ ...COMMITTED, ...EARLIER });
  const conversation = await Conversation.begin(stage, { workingDirectory: workspace });
  const { job, runId } = await conversation.run(newJob("edit"));
  files.become({ ...files.read(), ...PERSONS });
  // What happened around a crash is in doubt, and so is the person's new file while the thread's server runs.
  const json = { force: true, keep: ["files/untracked.txt"] };
  const isRewound = async (): Promise<boolean> => (await stage.deployment.get<Run>(`/runs/${runId}`)).rewound;
  const path = `/runs/${runId}/rewind`;
  const stands = await toAndFro(setting, conversation, { job, state: "rewind" }, [
    { name: "rewind", after: { ...COMMITTED, ...PERSONS }, path, json, isRecorded: isRewound },
    {
      name: "undone rewind",
      after: files.read(),
      path: `${path}/undo`,
      json: {},
      isRecorded: async () => !(await isRewound()),
    },
  ]);
  if (stands) conversation.standing = [];
  // The conversation must have gone the same way as the files.
  if (!stage.killer.isDone) await conversation.run(newJob("short"));
  return conversation;
}

export async function applyScene(setting: Setting): Promise<Conversation> {
  const { stage, workspace, newJob } = setting;
  const files = new FileSet(workspace);
  files.become({ ...COMMITTED, ...EARLIER });
  const conversation = await Conversation.begin(stage, { workingDirectory: workspace, isolation: "branch" });
  const { job } = await conversation.run(newJob("branch"));
  const work = new FileSet(conversation.folder).read();
  if (differences(work, COMMITTED).length === 0) return conversation;
  files.become({ ...files.read(), ...PERSONS });
  const thread = `/threads/${conversation.threadId}`;
  const isApplied = async (): Promise<boolean> =>
    (await stage.deployment.get<BranchStatus>(`${thread}/branch`)).canUndoApply;
  await toAndFro(setting, conversation, { job, state: "apply" }, [
    { name: "apply", after: { ...work, ...PERSONS }, path: `${thread}/apply`, json: {}, isRecorded: isApplied },
    {
      name: "undone apply",
      after: files.read(),
      path: `${thread}/apply/undo`,
      json: {},
      isRecorded: async () => !(await isApplied()),
    },
  ]);
  return conversation;
}
