import { LongreinError } from "../../protocol/errors.js";
import type { Flow } from "../../protocol/flows.js";

export type Inputs = Record<string, string>;

/** It must also serve in the name of a shell variable. */
export const INPUT_NAME = /^[A-Za-z][A-Za-z0-9_]{0,63}$/;
const PLACEHOLDER = /\{\{\s*inputs\.([^\s{}]+)\s*\}\}/g;

export function inputsNamedIn(text: string): string[] {
  return Array.from(text.matchAll(PLACEHOLDER), ([, name = ""]) => name);
}

export function fillInputs(text: string, inputs: Inputs): string {
  return text.replace(PLACEHOLDER, (placeholder, name: string) => inputs[name] ?? placeholder);
}

export function variableOf(name: string): string {
  return `INPUT_${name.toUpperCase()}`;
}

/** A value for each of the flow's inputs. */
export function resolveInputs(flow: Flow, given: Inputs = {}): Inputs {
  const names = Object.keys(flow.inputs);
  const stray = Object.keys(given).find((name) => !names.includes(name));
  if (stray !== undefined) {
    const known = names.length > 0 ? `Its inputs are ${names.join(", ")}.` : "It takes none.";
    throw new LongreinError("invalid", "unknown_input", `Flow "${flow.key}" has no input "${stray}". ${known}`);
  }
  const values = Object.entries(flow.inputs).map(([name, input]) => {
    const value = Object.hasOwn(given, name) ? given[name] : input.default;
    if (value !== undefined) return [name, value] as const;
    const message = `Flow "${flow.key}" needs the input "${name}"${input.description ? `: ${input.description}` : "."}`;
    throw new LongreinError("invalid", "input_missing", `${message} Give it in inputs, or as --input ${name}=VALUE.`);
  });
  return Object.fromEntries(values);
}
