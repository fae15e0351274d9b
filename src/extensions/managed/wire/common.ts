import { z } from "zod";
import { parseRequest } from "../../../protocol/parse.js";

const MAX_PAIRS = 16;

export const idSchema = z.string().regex(/^[\w.-]{1,200}$/, "is not an id.");

const metadataKey = z.string().min(1).max(64);
const metadataValue = z.string().max(512);

export const metadataSchema = z
  .record(metadataKey, metadataValue)
  .refine((pairs) => Object.keys(pairs).length <= MAX_PAIRS, `has more than ${MAX_PAIRS} pairs.`);
export type Metadata = z.infer<typeof metadataSchema>;

export const metadataPatchSchema = z.record(metadataKey, metadataValue.nullable()).nullish();

export function patched(metadata: Metadata = {}, patch: z.infer<typeof metadataPatchSchema>): Metadata {
  const pairs = Object.entries({ ...metadata, ...patch }).filter(([, value]) => value !== null);
  return parseRequest(z.object({ metadata: metadataSchema }), { metadata: Object.fromEntries(pairs) }).metadata;
}

/** One kind in a union by `type`, which is refused by the name of its feature. */
export function refused<Type extends string>(
  type: Type,
  feature: string,
): z.ZodPipe<z.ZodObject<{ type: z.ZodLiteral<Type> }>, z.ZodTransform<never, { type: Type }>> {
  return z.object({ type: z.literal(type) }).transform((_value, context) => {
    context.addIssue({ code: "custom", message: `Longrein does not support ${feature}.` });
    return z.NEVER;
  });
}

/** A field that may only be left empty. */
export function lacking(feature: string): z.ZodOptional<z.ZodNull> {
  return z.null({ error: `Longrein does not support ${feature}.` }).optional();
}
