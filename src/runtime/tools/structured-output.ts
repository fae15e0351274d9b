import type { ValidateFunction } from "ajv";
import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";

export const OUTPUT_TOOL = "StructuredOutput";
const MAX_SCHEMA_LENGTH = 100_000;

type JsonSchema = Record<string, unknown>;

export interface OutputContract {
  tool: HostedTool;
  /** What the prompt says, so that the model knows to finish with the tool. */
  instruction: string;
  valueOf(input: ToolInput): unknown;
}

/** Reads the schema by the draft that it declares; one that declares none may be written in either. */
async function compile({ $schema, ...schema }: JsonSchema): Promise<ValidateFunction> {
  const [{ Ajv }, { Ajv2020 }, formats] = await Promise.all([
    import("ajv"),
    import("ajv/dist/2020.js"),
    import("ajv-formats"),
  ]);
  const drafts = $schema === undefined ? [Ajv2020, Ajv] : [/draft-0\d/.test(String($schema)) ? Ajv : Ajv2020];
  const faults: string[] = [];
  for (const Draft of drafts) {
    try {
      // Checking against the meta-schema would take ten times as long; compiling finds malformed keywords too.
      const ajv = new Draft({ strict: false, allErrors: true, logger: false, validateSchema: false, meta: false });
      return formats.default.default(ajv).compile({ ...schema, $async: false });
    } catch (error) {
      faults.push(messageOf(error));
    }
  }
  throw new LongreinError("invalid", "invalid_output_schema", `outputSchema is not a usable JSON Schema: ${faults[0]}`);
}

export async function outputContract(schema: JsonSchema): Promise<OutputContract> {
  if (JSON.stringify(schema).length > MAX_SCHEMA_LENGTH) {
    throw new LongreinError(
      "too_large",
      "output_schema_too_large",
      `outputSchema is over ${MAX_SCHEMA_LENGTH} characters.`,
    );
  }
  const validate = await compile(schema);
  const { $schema, $defs, definitions, ...body } = schema;
  // A tool's input must be a plain object, so any other value travels inside one.
  const plain = (body.type ?? (body.properties && "object")) === "object" && !(body.anyOf ?? body.oneOf ?? body.allOf);
  const shape = plain ? body : { properties: { value: body }, required: ["value"] };
  const unwrap = (input: ToolInput): unknown => (plain || !("value" in input) ? input : input.value);
  const inputSchema = { ...shape, $defs, definitions, type: "object" } as const;
  return {
    valueOf: unwrap,
    instruction: `When you have finished, give your answer by calling the ${OUTPUT_TOOL} tool, once. Its input must match this schema: ${JSON.stringify(inputSchema)}`,
    tool: {
      definition: {
        name: OUTPUT_TOOL,
        description: "Returns your final answer in the required form, and ends your turn.",
        inputSchema,
      },
      call: (input) => {
        if (validate(unwrap(input))) return textResult("The answer was accepted.");
        const faults = (validate.errors ?? [])
          .slice(0, 20)
          .map(({ instancePath, message, params }) => `${instancePath || "/"} ${message} ${JSON.stringify(params)}`);
        return textResult(
          `The answer does not match the schema. Correct it and call ${OUTPUT_TOOL} again.\n${faults.join("\n")}`,
          true,
        );
      },
    },
  };
}
