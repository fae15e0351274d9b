import type { Installation } from "./installation.js";

/** What a GET route answers. Of a run's events, those that it has so far. */
export async function answerOf({ call, client }: Installation, path: string) {
  const [, runId] = /^\/runs\/(.*)\/events$/.exec(path) ?? [];
  if (!runId) return call(`GET ${path}`);
  const { eventCount } = await client.runs.get(runId);
  const events = [];
  if (eventCount > 0) for await (const event of client.runs.events(runId)) if (events.push(event) === eventCount) break;
  return events;
}

/** Reads `paths`, and all that there is of each thread, run, approval and flow run. */
export async function readEverything(server: Installation, paths: string[]) {
  const answers = {};
  const read = async (path: string) => (answers[path] = await answerOf(server, path));
  for (const path of paths) await read(path);
  for (const { threadId } of (await read("/threads")).items) {
    await read(`/threads/${threadId}`);
    for (const { runId, status } of (await read(`/threads/${threadId}/runs`)).items) {
      await read(`/runs/${runId}`);
      await read(`/runs/${runId}/events`);
      if (status === "completed") await read(`/runs/${runId}/diff`);
    }
  }
  for (const { approvalId } of (await read("/approvals")).items) await read(`/approvals/${approvalId}`);
  for (const { flowRunId } of (await read("/flow-runs")).items) await read(`/flow-runs/${flowRunId}`);
  return answers;
}
