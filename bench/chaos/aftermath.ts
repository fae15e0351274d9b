// The checks that can be made only when all the kills are dealt.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { AuditCheck } from "../../src/protocol/audit.js";
import type { Page } from "../../src/protocol/paging.js";
import type { Thread } from "../../src/protocol/threads.js";
import { namesIn } from "../../src/util/paths.js";
import { portsOf, serverOf } from "./box-server.js";
import { logOf } from "./conversation.js";
import type { Deployment } from "./deployment.js";
import { callsOf } from "./jobs.js";
import type { Company } from "./lane.js";
import { settled } from "./patience.js";
import { ownerOf } from "./processes.js";
import type { Stage } from "./stage.js";
import { markersIn } from "./workspace.js";

const THREAD_ID = /^[0-9a-f-]{36}$/;

const repeatedIn = (names: readonly string[]): string[] => names.filter((name, index) => names.indexOf(name) < index);

async function allThreads(deployment: Deployment): Promise<Thread[]> {
  const threads: Thread[] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page: Page<Thread> = await deployment.get("/threads", { limit: 100, ...(cursor && { cursor }) });
    threads.push(...page.items);
    cursor = page.nextCursor;
  }
  return threads;
}

/** The processes and folders of threads that are no more. */
async function leftovers(deployment: Deployment, deletedCopies: readonly string[]): Promise<string[]> {
  const ids = new Set((await allThreads(deployment)).map(({ threadId }) => threadId));
  const isNobodys = (owner = ""): boolean => THREAD_ID.test(owner) && !ids.has(owner);
  const look = (): string[] => [
    ...deployment
      .processes()
      .flatMap((each) => (isNobodys(ownerOf(each)) ? `The process ${each.name} of ${ownerOf(each)}` : [])),
    ...namesIn(join(deployment.home, "boxes")).flatMap((name) => (isNobodys(name) ? `The box folder ${name}` : [])),
    ...deletedCopies.filter(existsSync).map((folder) => `The copy ${folder}`),
  ];
  return (await settled(look, (found) => found.length === 0)).map((name) => `${name} outlived its thread.`);
}

export async function* lastFaults(
  { deployment, remote }: Stage,
  { kept, deletedCopies }: Company,
): AsyncGenerator<string> {
  const { ok, problem } = await deployment.get<AuditCheck>("/audit/verify");
  if (!ok) yield `The audit chain is broken: ${problem?.message}`;
  for (const id of repeatedIn(markersIn(deployment))) yield `${id} ran more than once.`;
  for (const id of repeatedIn(remote.received)) yield `${id} pushed more than once.`;
  for (const { job, runId, threadId, log } of kept.flatMap(({ standing }) => standing)) {
    if (!isDeepStrictEqual(await logOf(deployment, runId), log)) yield `${job}: its log has changed since it ended`;
    if (!callsOf(job).includes("serve") || serverOf(deployment, job)) continue;
    const look = (): Promise<number[]> => portsOf(deployment, threadId);
    if ((await settled(look, (ports) => ports.length === 0)).length > 0)
      yield `${job}: its dead server's port is listed`;
  }
  yield* await leftovers(deployment, deletedCopies);
}
