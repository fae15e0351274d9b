import { z } from "zod";
import { LongreinError } from "./errors.js";

const MAX_PAIRS = 50;

const key = z.string().min(1).max(100);
const value = z.string({ error: "must be a string." }).max(1000, "must have at most 1000 characters.");
const TOO_MANY = `has more than ${MAX_PAIRS} pairs.`;

function fits(pairs: object): boolean {
  return Object.keys(pairs).length <= MAX_PAIRS;
}

export const metadataSchema = z
  .record(key, value)
  .refine(fits, TOO_MANY)
  .describe("The caller's own labels. The model never sees them.");
export type Metadata = z.infer<typeof metadataSchema>;

export const metadataPatchSchema = z
  .record(key, value.nullable())
  .describe("Merged into what is there. Null removes a key.");

export const metadataFilterSchema = metadataSchema.meta({
  description: "Only those that have all these pairs. Each is written `metadata.KEY=VALUE` or `metadata[KEY]=VALUE`.",
  param: { style: "deepObject", explode: true },
});

export function patchedMetadata(metadata: Metadata, patch: z.infer<typeof metadataPatchSchema>): Metadata {
  const pairs = Object.entries({ ...metadata, ...patch }).flatMap(([name, text]) =>
    text === null ? [] : [[name, text]],
  );
  if (fits(pairs)) return Object.fromEntries(pairs);
  throw new LongreinError("invalid", "invalid_request", `metadata: ${TOO_MANY} Remove some with null.`);
}
