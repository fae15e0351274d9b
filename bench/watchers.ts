import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import type { RunEvent } from "longrein/client";

/** A watcher that does the least it can, so that a thousand in one process measure the server and not themselves. */
export async function watchRaw(
  url: string,
  token: string,
  onText: (text: string) => void,
): Promise<{ ended: Promise<unknown> }> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(url, { agent: false, headers: { authorization: `Bearer ${token}` } }, resolve).on("error", reject);
  });
  const parser = createParser({
    onEvent: ({ data }) => {
      const event: RunEvent = JSON.parse(data);
      if (event.type === "ui.message.assistant.delta") onText(event.payload.textDelta);
    },
  });
  response.setEncoding("utf8").on("data", (text: string) => parser.feed(text));
  return { ended: once(response, "end") };
}
