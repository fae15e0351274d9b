import { client, refreshThread } from "../api/client.js";
import { latestControls } from "../api/latest-controls.js";
import { sendOnce } from "../api/send-once.js";
import { navigate, threadHref } from "../lib/router.js";

/** Queues a prompt that the page has put together, and shows the conversation. `name` is as for `sendOnce`. */
export async function sendToAgent(name: string, threadId: string, prompt: string): Promise<void> {
  const controls = await latestControls(threadId);
  await sendOnce(name, (idempotencyKey) =>
    client.runs.create({ ...controls, threadId, prompt, whenBusy: "queue" }, { idempotencyKey }),
  );
  refreshThread(threadId);
  navigate(threadHref(threadId));
}
