import { isRecord, LongreinError, messageOf } from "../protocol/errors.js";

export const MAX_JSON_DEPTH = 200;
/** Parsed, `{},` takes twenty times its three bytes, so a limit on size alone would not protect the heap. */
export const MAX_JSON_VALUES = 100_000;

type Subject = "body" | "frame";

/** Reads a caller's JSON. A top-level null counts as left out, since many languages send that for an unset field. */
export function parseJson(text: string, subject: Subject): unknown {
  requireModestShape(text, subject);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    const message = `The ${subject} is not valid JSON: ${messageOf(cause)}`;
    throw new LongreinError("invalid", "invalid_json", message, { cause });
  }
  return isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null)) : value;
}

/** Looks at the punctuation alone, before anything is built from it. */
function requireModestShape(text: string, subject: Subject): void {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = endOfString(text, at);
    else if (mark === "]" || mark === "}") depth--;
    else if (mark === "[" || mark === "{" || mark === ",") {
      if (mark !== "," && ++depth > MAX_JSON_DEPTH) {
        const message = `The ${subject} is nested more than ${MAX_JSON_DEPTH} levels deep.`;
        throw new LongreinError("invalid", "json_too_deep", message);
      }
      if (++values > MAX_JSON_VALUES) {
        const message = `The ${subject} holds more than ${MAX_JSON_VALUES} values. Put large data in a file.`;
        throw new LongreinError("too_large", "json_too_large", message);
      }
    }
  }
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}
