import { type HostedTool, textResult } from "../../engine/hosted-tools.js";
import { LongreinError } from "../../protocol/errors.js";
import type { ToolInput } from "../../protocol/events.js";
import { ASKS_FOR_OUTPUT, OUTPUT_TOOL, OUTPUT_TOOL_DESCRIPTION } from "../../util/notes.js";
import { compileSchema, type JsonSchema } from "./json-schema.js";

export { OUTPUT_TOOL };
export const NO_OUTPUT_WANTED = `This prompt gives no schema, so ${OUTPUT_TOOL} cannot be used. Answer in plain text.`;
const MAX_SCHEMA_LENGTH = 100_000;

/**
 * Every conversation has this one definition from its start, and a schema goes in the prompt. As the tool's own schema it
 * would void the cache, and the API takes only some schemas there.
 */
const definition: HostedTool["definition"] = {
  name: OUTPUT_TOOL,
  description: OUTPUT_TOOL_DESCRIPTION,
  inputSchema: { type: "object", additionalProperties: true },
};

/** The tool while no schema is given. */
export const idleOutputTool: HostedTool = { definition, call: () => textResult(NO_OUTPUT_WANTED, true) };

export interface OutputContract {
  tool: HostedTool;
  /** What the prompt says, so that the model knows to finish with the tool. */
  instruction: string;
  valueOf(input: ToolInput): unknown;
}

export async function outputContract(schema: JsonSchema): Promise<OutputContract> {
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_LENGTH) {
    throw new LongreinError(
      "too_large",
      "output_schema_too_large",
      `outputSchema is over ${MAX_SCHEMA_LENGTH} characters.`,
    );
  }
  const faultsIn = await compileSchema(schema);
  const validate = (value: unknown): boolean => faultsIn(value) === undefined;
  const { type, properties, anyOf, oneOf, allOf } = schema;
  const isBare = (type ?? (properties && "object")) === "object" && !(anyOf ?? oneOf ?? allOf);
  // A tool's input is an object, so any other value travels inside one. An object may come bare all the same.
  const unwrap = (input: ToolInput): unknown => {
    if (isBare || !("value" in input)) return input;
    const isWrapped = Object.keys(input).length === 1 && validate(input.value);
    return !isWrapped && validate(input) ? input : input.value;
  };
  const shape = isBare ? "Its input must" : 'Its input is {"value": ANSWER}, and ANSWER must';
  return {
    valueOf: unwrap,
    instruction: `${ASKS_FOR_OUTPUT} ${shape} match this schema: ${text}`,
    tool: {
      definition,
      call: (input) => {
        const faults = faultsIn(unwrap(input));
        if (faults === undefined) return textResult("The answer was accepted.");
        return textResult(
          `The answer does not match the schema. Correct it and call ${OUTPUT_TOOL} again.\n${faults}`,
          true,
        );
      },
    },
  };
}
