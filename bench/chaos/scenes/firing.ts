// An automation is made, set off once, and followed until its firing has ended.
import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Automation, AutomationFields, Firing, Receipt } from "../../../src/protocol/automations.js";
import { LongreinError } from "../../../src/protocol/errors.js";
import type { Page } from "../../../src/protocol/paging.js";
import type { Run } from "../../../src/protocol/runs.js";
import type { Thread } from "../../../src/protocol/threads.js";
import { Conversation } from "../conversation.js";
import type { Deployment } from "../deployment.js";
import { promptFor } from "../jobs.js";
import { STALL_MS, settled } from "../patience.js";
import { SECRETS } from "../settings.js";
import type { Setting } from "./scene.js";

const SHARE_OF_SCHEDULES = 0.3;

/** Undefined if it was made by a server that was killed before it could say so. */
function create(deployment: Deployment, name: string, fields: AutomationFields): Promise<Automation | undefined> {
  return deployment.call((http, isRepeat) =>
    http.json<Automation>("POST", "/automations", { json: { name, ...fields } }).catch((error: unknown) => {
      if (isRepeat && error instanceof LongreinError && error.kind === "conflict") return undefined;
      throw error;
    }),
  );
}

function deliver(deployment: Deployment, name: string): Promise<Receipt> {
  return deployment.call((http) => {
    const timestamp = `${Math.floor(Date.now() / 1000)}`;
    const signature = createHmac("sha256", SECRETS.HOOK_SECRET).update(`${name}.${timestamp}.{}`).digest("base64");
    const headers = { "webhook-id": name, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
    return http.json<Receipt>("POST", `/automations/${name}/trigger`, { json: {}, headers });
  });
}

/** It comes once a year. */
function cronAt(time: Date): string {
  const fields = [time.getUTCSeconds(), time.getUTCMinutes(), time.getUTCHours(), time.getUTCDate()];
  return `${fields.join(" ")} ${time.getUTCMonth() + 1} *`;
}

export async function firingScene({ stage, workspace, newJob }: Setting): Promise<Conversation | undefined> {
  const { deployment, killer, dice } = stage;
  const isScheduled = dice(workspace, killer.kills.length, "schedule") < SHARE_OF_SCHEDULES;
  // One that turns out to have no client must be able to end without one.
  const job = newJob(isScheduled ? "talk" : "short");
  const createdAt = Date.now();
  const dueAt = new Date(Math.ceil(createdAt / 1000 + 0.5) * 1000);
  const on = isScheduled ? { cron: cronAt(dueAt) } : { webhook: { secretEnv: "HOOK_SECRET" } };
  const made = await create(deployment, job, { on, workingDirectory: workspace, prompt: promptFor(job) });
  // Its time may have passed before it was stored, and then it owes no firing.
  if (isScheduled && Date.parse(made?.nextTimes[0] ?? "") !== dueAt.getTime()) return undefined;

  const list = async (): Promise<Firing[]> => (await deployment.get<Page<Firing>>(`/automations/${job}/runs`)).items;
  /** Offers a kill in each of the firing's two steps, from its beginning until its end is seen. */
  async function step(begin: () => Promise<unknown>, isOver: (firing: Firing) => boolean): Promise<Firing[]> {
    let holds = true;
    void killer.offer({ state: "firing", holds: () => holds });
    await begin();
    const firings = await settled(list, (seen) => seen.some(isOver), STALL_MS);
    holds = false;
    return firings;
  }

  const receipts: Receipt[] = [];
  const send = async (): Promise<unknown> => isScheduled || receipts.push(await deliver(deployment, job));
  if (isScheduled) await sleep(dueAt.getTime() - Date.now() + dice(job, "tick") * 500);
  const hasEnded = ({ status }: Firing): boolean => !["pending", "queued", "running", "waiting"].includes(status);
  const [started] = await step(send, (firing) => firing.runId !== null || hasEnded(firing));
  const conversation = started?.threadId ? new Conversation(stage, started.threadId, workspace) : undefined;
  if (started?.runId) await conversation?.follow(job, started.runId, createdAt);
  const firings = await step(send, hasEnded);

  const threads = (await deployment.get<Page<Thread>>("/threads", { metadata: { automation: job } })).items;
  const runs = await Promise.all(threads.map(({ threadId }) => deployment.get<Page<Run>>(`/threads/${threadId}/runs`)));
  const isSound = stage.judge({
    kind: "firing",
    job,
    receipts: receipts.map(({ firingId }) => firingId),
    firings,
    threads: threads.length,
    runs: runs.flatMap(({ items }) => items),
  });
  if (conversation) conversation.isSound &&= isSound;
  return conversation;
}
