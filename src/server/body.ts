import type { IncomingMessage } from "node:http";
import { LongreinError } from "../protocol/errors.js";
import { decodeText } from "../protocol/text.js";
import { parseJson } from "./json.js";

export const MAX_BODY_BYTES = 8 * 1024 ** 2;

export async function readBytes(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge(maxBytes);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // The connection has to outlive a refusal, or the caller would never read it.
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new LongreinError("invalid", "body_incomplete", "The connection closed before the body's end.", { cause });
  }
  if (size > maxBytes) throw tooLarge(maxBytes);
  return Buffer.concat(chunks);
}

/** Whatever the content type says, since `curl -d` says something else. An empty body counts as `{}`. */
export async function readJson(request: IncomingMessage, maxBytes = MAX_BODY_BYTES): Promise<unknown> {
  const text = decodeText(await readBytes(request, maxBytes));
  return text.trim() === "" ? {} : parseJson(text, "body");
}

function tooLarge(maxBytes: number): LongreinError {
  return new LongreinError("too_large", "body_too_large", `The body is over this route's limit of ${maxBytes} bytes.`);
}
