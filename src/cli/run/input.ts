// What the runtime would refuse is refused here, before a thread is made for it.
import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { isRecord, messageOf } from "../../protocol/errors.js";
import { MAX_PROMPT_LENGTH, runRequestSchema } from "../../protocol/runs.js";
import { decodeText } from "../../util/text.js";
import { usageError } from "../exit.js";

/** The most that one character takes in a file. */
const MAX_BYTES_PER_CHARACTER = 4;
const MAX_INPUT_BYTES = MAX_PROMPT_LENGTH * MAX_BYTES_PER_CHARACTER;

/** Stops once it has more than any prompt or schema can be, since the input may never end. */
async function readText(input: Readable): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of input) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_INPUT_BYTES) break;
  }
  return decodeText(Buffer.concat(chunks)).trimEnd();
}

/** Reads stdin when given none. */
export async function checkPrompt(given: string | undefined): Promise<string> {
  const prompt = given ?? (await readText(process.stdin));
  const { error } = runRequestSchema.shape.prompt.safeParse(prompt);
  if (error) throw usageError(`The prompt ${error.issues[0]?.message}`);
  return prompt;
}

export async function readSchema(file: string): Promise<Record<string, unknown>> {
  try {
    if (file.trimStart().startsWith("{")) throw new Error("Put the schema in a file, and give that file's name.");
    const schema: unknown = JSON.parse(await readText(createReadStream(file)));
    if (!isRecord(schema)) throw new Error('It must hold a JSON object, such as {"type": "object"}.');
    await (await import("../../runtime/tools/structured-output.js")).outputContract(schema);
    return schema;
  } catch (error) {
    const cause = error instanceof SyntaxError ? `It is not JSON: ${error.message}` : messageOf(error);
    throw usageError(`--output-schema ${file} cannot be used. ${cause}`);
  }
}
