import { controlsAfter, type RunControls, withChoices } from "../../../src/protocol/controls.js";
import { client } from "./client.js";

/** For a prompt that is sent with no list of the thread's runs at hand. What is `chosen` comes first. */
export async function latestControls(threadId: string, chosen: RunControls = {}): Promise<RunControls> {
  const [latest = {}] = (await client.threads.runs(threadId, { limit: 1 })).items;
  return withChoices(controlsAfter(latest), chosen);
}
