import { join } from "node:path";
import { messageOf } from "../../src/protocol/errors.js";
import { Conversation } from "./conversation.js";
import { jobName, type Sort } from "./jobs.js";
import { applyScene, rewindScene } from "./scenes/changes.js";
import { firingScene } from "./scenes/firing.js";
import type { Scene, Setting } from "./scenes/scene.js";
import type { Stage } from "./stage.js";
import { ALL_STATES, type State } from "./states.js";
import { makeWorkspace } from "./workspace.js";

const MAX_FAILURES_IN_A_ROW = 5;

/** A new thread, with a job of one of these sorts and sometimes a follow-up. */
function jobScene(...sorts: Sort[]): Scene {
  return async ({ stage, workspace, newJob }) => {
    const { dice, killer } = stage;
    const roll = (purpose: string): number => dice(workspace, killer.kills.length, purpose);
    const conversation = await Conversation.begin(stage, { workingDirectory: workspace });
    await conversation.run(newJob(sorts[Math.floor(roll("sort") * sorts.length)] ?? "plain"));
    if (roll("follow-up") < 0.5 && killer.wants("tool")) await conversation.run(newJob("plain"));
    return conversation;
  };
}

/** Any job with approvals leads through the other states. */
const SCENES: Partial<Record<State, Scene>> = {
  "server in a box": jobScene("serve"),
  push: jobScene("push"),
  "client tool": jobScene("client"),
  subagent: jobScene("parent", "beside"),
  rewind: rewindScene,
  apply: applyScene,
  firing: firingScene,
};
const PLAIN_SCENE = jobScene("plain");

export interface Company {
  /** The scenes that lanes are in now. */
  playing: Set<Scene>;
  /** The threads that were not deleted. */
  kept: Conversation[];
  deletedCopies: string[];
  onFault(fault: string): void;
}

/** The scene for the state that is shortest of kills, unless another lane is in it. */
function nextScene({ killer }: Stage, { playing }: Company): Scene {
  const order = ALL_STATES.toReversed().sort((one, other) => killer.plentyOf(one) - killer.plentyOf(other));
  const scenes = order.filter((state) => killer.wants(state)).flatMap((state) => SCENES[state] ?? []);
  return scenes.find((scene) => !playing.has(scene)) ?? PLAIN_SCENE;
}

/** One user with one workspace, who goes through scene after scene until the kills are dealt. */
export async function workLane(stage: Stage, company: Company, lane: number): Promise<void> {
  const { deployment, remote, killer, dice } = stage;
  let [jobs, workspaces, failures] = [0, 0, 0];
  const newSetting = (): Setting => {
    const workspace = join(deployment.workspaces, `${lane}-${workspaces++}`);
    makeWorkspace(workspace, remote.url);
    return { stage, workspace, newJob: (sort) => jobName(lane, jobs++, sort) };
  };

  /** False if it met a fault. Its thread and workspace are then left as they are. */
  async function play(scene: Scene, setting: Setting): Promise<boolean> {
    const conversation = await scene(setting);
    if (!conversation) return true;
    const isKept = !conversation.isSound || (dice(lane, jobs, "keep") < 0.6 && !killer.wants("deletion"));
    if (!isKept) await conversation.delete();
    if (isKept) company.kept.push(conversation);
    else if (conversation.folder !== setting.workspace) company.deletedCopies.push(conversation.folder);
    return conversation.isSound;
  }

  for (let setting = newSetting(); !killer.isDone; ) {
    const scene = nextScene(stage, company);
    company.playing.add(scene);
    try {
      const isSound = await play(scene, setting);
      failures = 0;
      if (!isSound) setting = newSetting();
    } catch (error) {
      company.onFault(`Lane ${lane} could not go on after its job ${jobs - 1}: ${messageOf(error)}`);
      if (++failures >= MAX_FAILURES_IN_A_ROW) killer.stop();
      setting = newSetting();
    } finally {
      company.playing.delete(scene);
    }
  }
}
