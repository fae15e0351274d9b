import { z } from "zod";
import { pageParams } from "../../../server/managed/pages.js";
import { idSchema } from "./common.js";

export const MAX_SKILL_UPLOAD_BYTES = 30 * 1024 ** 2;
const DAY_SECONDS = 86_400;

const part = z.instanceof(File, { error: "is missing. Send it as a part of the form, with a file name." });

export const fileFormSchema = z.strictObject({
  file: part,
  expires_in_seconds: z.coerce
    .number()
    .int()
    .min(3600)
    .max(90 * DAY_SECONDS)
    .optional(),
});

/** The Python client paged by `after_id` before its 1.0. */
export const fileQuerySchema = pageParams.extend({
  scope_id: idSchema.optional(),
  ids: z.array(idSchema).max(100).optional(),
  after_id: idSchema.optional(),
});
export type FileQuery = z.infer<typeof fileQuerySchema>;

export const versionFormSchema = z.strictObject({
  files: z.preprocess((given) => [given ?? []].flat(), z.array(part).min(1, "is missing. Send the skill's files.")),
});

export const skillFormSchema = versionFormSchema.extend({
  display_name: z
    .string()
    .regex(/^[^\p{Cc}]{1,255}$/u, "must be one line of up to 255 characters.")
    .optional(),
});

export const skillQuerySchema = pageParams.extend({ source: z.string().max(50).optional() });
