import { realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { z } from "zod";
import { codeOf, LongreinError, messageOf } from "../protocol/errors.js";
import { TIERS, type Tier } from "../protocol/tiers.js";
import { FREE_TEXT, NEVER_BLANK } from "../util/as-typed.js";
import { parseYamlFile, readYamlBytes } from "../util/yaml.js";
import { MAX_APPROVERS, MAX_EXTENDS } from "./limits.js";
import { FLOOR, PRESETS, type Preset } from "./presets.js";
import { compileRule, type FileRule } from "./rules/compile.js";
import { doubtsAbout, type KnownTools } from "./rules/doubts.js";

/** A policy with its `extends` followed to the end. */
export interface Layers {
  files: string[];
  /** Each file's rules, the outermost file first. */
  rules: FileRule[][];
  preset: Preset;
  default: Tier;
  warnings: string[];
}

const ERROR_CODE = "invalid_policy";

const tierSchema = z.unknown().transform((value, context): Tier => {
  const given = typeof value === "string" || typeof value === "number" ? String(value).trim().toLowerCase() : "";
  const tier = TIERS.find((word, index) => given === word || given === String(index + 1));
  if (tier) return tier;
  const fault = value === undefined ? "a tier is required" : `unknown tier ${JSON.stringify(value)}`;
  context.addIssue({ code: "custom", message: `${fault}. Use ${TIERS.join(", ")}, or 1 to 4.` });
  return z.NEVER;
});

const text = z
  .string({ error: "expected text. Put it in quotes if it begins with { or *." })
  .trim()
  .min(1, "is empty.");

const texts = z.union([text, z.array(text).min(1, "is empty.")], {
  error: ({ input }) =>
    input == null ? "is missing." : "expected text or a list. Put it in quotes if it begins with { or *.",
});

const names = z
  .array(text, { error: "expected a list of names, such as [release-managers]." })
  .min(1, "is empty, so nobody could answer.")
  .max(MAX_APPROVERS);

const approversSchema = z
  .union(
    [
      names,
      z
        .strictObject({
          groups: names.optional(),
          tokens: names.optional(),
          excludeStarter: z.boolean().meta(NEVER_BLANK).optional(),
        })
        .refine((given) => Object.keys(given).length > 0, "is empty. Give groups, tokens or excludeStarter."),
    ],
    {
      error: `expected groups, such as [release-managers], or { groups, tokens, excludeStarter }. Each may have ${MAX_APPROVERS} names.`,
    },
  )
  .transform((given) => (Array.isArray(given) ? { groups: given } : given));

const fileSchema = z.strictObject({
  extends: text.optional(),
  default: tierSchema.optional(),
  rules: z
    .array(
      z.strictObject({
        pattern: texts,
        command: texts.meta(NEVER_BLANK).optional(),
        path: texts.meta(NEVER_BLANK).optional(),
        tier: tierSchema,
        reason: z.string().trim().meta(FREE_TEXT).optional(),
        approvers: approversSchema.optional(),
      }),
    )
    .nullish(),
});

type Fail = (message: string) => LongreinError;

export function readLayers(nameOrFile: string, baseDir: string, known: KnownTools): Layers {
  return follow(nameOrFile, baseDir, known, [], (message) => new LongreinError("invalid", ERROR_CODE, message));
}

/** `fail` makes an error that points at whatever named this policy. */
function follow(nameOrFile: string, baseDir: string, known: KnownTools, chain: string[], fail: Fail): Layers {
  const preset = PRESETS.get(nameOrFile.toLowerCase());
  if (preset) return layersOf(preset);

  const file = resolve(baseDir, nameOrFile);
  const { bytes, identity } = read(nameOrFile, file, fail);
  if (chain.includes(identity)) {
    throw fail(`"extends" makes a cycle: ${[...chain, identity].map((each) => basename(each)).join(" → ")}.`);
  }
  if (chain.length >= MAX_EXTENDS) throw fail(`"extends" goes through more than ${MAX_EXTENDS} files.`);

  const { value, warnings, lineOf, errorAt, warnAt } = parseYamlFile(bytes, fileSchema, file, ERROR_CODE);
  if (Object.keys(value).length === 0) {
    throw errorAt([], 'the policy is empty. Begin it with "extends: standard", or give it "rules" or a "default".');
  }
  const rules = (value.rules ?? []).map((rule, index) => {
    try {
      const compiled = compileRule(rule, `${basename(file)}:${lineOf(["rules", index])}`);
      for (const { key, message } of doubtsAbout(rule, known)) warnAt(["rules", index, key], message);
      return compiled;
    } catch (error) {
      throw errorAt(["rules", index], messageOf(error));
    }
  });
  const base =
    value.extends === undefined
      ? layersOf(FLOOR)
      : follow(value.extends, dirname(file), known, [...chain, identity], (message) => errorAt(["extends"], message));
  return {
    files: [file, ...base.files],
    rules: [rules, ...base.rules],
    preset: base.preset,
    default: value.default ?? base.default,
    warnings: [...warnings, ...base.warnings],
  };
}

function layersOf(preset: Preset): Layers {
  return { files: [], rules: [], preset, default: preset.default, warnings: [] };
}

function read(name: string, file: string, fail: Fail): { bytes: Uint8Array; identity: string } {
  try {
    return { bytes: readYamlBytes(file), identity: realpathSync(file) };
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw fail(`The policy file ${file} cannot be read: ${messageOf(error)}`);
    throw fail(`The policy "${name}" is not a preset (${[...PRESETS.keys()].join(", ")}), and ${file} does not exist.`);
  }
}
