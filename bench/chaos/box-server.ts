// The server that a job starts in its box, as it can be seen from outside.
import { join } from "node:path";
import { ThreadFolders } from "../../src/box/folders.js";
import { LongreinError } from "../../src/protocol/errors.js";
import type { Page } from "../../src/protocol/paging.js";
import type { ThreadPort } from "../../src/protocol/threads.js";
import type { Deployment } from "./deployment.js";
import { settled } from "./patience.js";
import { commandOf, isAlive, type Process } from "./processes.js";

export function serverOf(deployment: Deployment, job: string): Process | undefined {
  return deployment.processes().find((each) => commandOf(each).includes(`serve.mjs toolu_${job}_`));
}

/** Longrein looks at a box a moment after each command. Only what it has seen can it later report as lost. */
export function isNoted({ home }: Deployment, threadId: string): boolean {
  return ThreadFolders.of(join(home, "boxes"), threadId).state.running.some((line) => line.includes("serve.mjs"));
}

export async function portsOf(deployment: Deployment, threadId: string): Promise<number[]> {
  return (await deployment.get<Page<ThreadPort>>(`/threads/${threadId}/ports`)).items.map(({ port }) => port);
}

async function preview(deployment: Deployment, threadId: string): Promise<string> {
  const [port] = await portsOf(deployment, threadId);
  if (port === undefined) return "no port";
  const headers = { "longrein-preview": `${port}-${threadId}` };
  return deployment
    .call(async (http) => (await http.send("GET", "/", { headers })).text().catch((error: unknown) => http.lost(error)))
    .catch((error: unknown) => (error instanceof LongreinError ? error.code : Promise.reject(error)));
}

/** What its preview answers, or undefined if the server is not running. */
export async function visitServer(deployment: Deployment, job: string, threadId: string): Promise<string | undefined> {
  const server = serverOf(deployment, job);
  if (!server) return undefined;
  const isFinal = (page: string): boolean => page.includes(job) || !isAlive(server);
  const page = await settled(() => preview(deployment, threadId), isFinal);
  return page.includes(job) || isAlive(server) ? page : undefined;
}
