import type { Options, ValidateFunction } from "ajv";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import { MAX_MATCH_MS, withinTime } from "../../util/deadline.js";

export type JsonSchema = Record<string, unknown>;

const DRAFTS = {
  "2020-12": async (options: Options) => new (await import("ajv/dist/2020.js")).Ajv2020(options),
  "2019-09": async (options: Options) => new (await import("ajv/dist/2019.js")).Ajv2019(options),
  "draft-07": async (options: Options) => new (await import("ajv")).Ajv(options),
  "draft-04": async (options: Options) => new (await import("ajv-draft-04")).default.default(options),
};

function draftsFor(declared: unknown): (keyof typeof DRAFTS)[] {
  if (declared === undefined) return ["2020-12", "draft-07", "draft-04"];
  if (/draft-0[34]/.test(String(declared))) return ["draft-04"];
  if (/draft-0\d/.test(String(declared))) return ["draft-07"];
  return [String(declared).includes("2019-09") ? "2019-09" : "2020-12"];
}

/** Gives what a value gets wrong, a line for each, or undefined if it matches. */
export type Check = (value: unknown) => string | undefined;

function faultsOf({ errors }: ValidateFunction): string {
  return (errors ?? [])
    .slice(0, 20)
    .map(({ instancePath, message, params }) => `${instancePath || "/"} ${message} ${JSON.stringify(params)}`)
    .join("\n");
}

/** The schema is a caller's, and the check runs on the server's one thread. */
function checkBy(validate: ValidateFunction): Check {
  const late = `It could not be checked within ${MAX_MATCH_MS} ms. The schema's patterns or references may be at fault.`;
  return (value) => {
    try {
      return withinTime(
        MAX_MATCH_MS,
        () => (validate(value) ? undefined : faultsOf(validate)),
        () => late,
      );
    } catch (error) {
      return `It could not be checked (${messageOf(error)}). The schema may refer to itself without end.`;
    }
  };
}

/** Reads the schema by the draft that it declares, or else by the latest in which it makes sense. */
export async function compileSchema({ $schema, ...schema }: JsonSchema): Promise<Check> {
  const formats = await import("ajv-formats");
  // Checking against the meta-schema would take ten times as long; compiling finds malformed keywords too.
  // Copied to each place that refers to it, one definition could become hundreds of megabytes of code.
  const quick: Options = {
    strict: false,
    allErrors: true,
    logger: false,
    validateSchema: false,
    meta: false,
    inlineRefs: false,
  };
  // For the few that refer to the meta-schema, or whose patterns escape what needs no escaping, such as `\-`.
  const lenient: Options = { ...quick, meta: true, unicodeRegExp: false };
  const faults: string[] = [];
  for (const draft of draftsFor($schema)) {
    for (const options of [quick, lenient]) {
      try {
        return checkBy(formats.default.default(await DRAFTS[draft](options)).compile({ ...schema, $async: false }));
      } catch (error) {
        faults.push(messageOf(error));
      }
    }
  }
  throw new LongreinError("invalid", "invalid_output_schema", `outputSchema is not a usable JSON Schema: ${faults[0]}`);
}
