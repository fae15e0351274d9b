import { InvalidArgumentError } from "commander";

/** For a repeated `--input NAME=VALUE`. */
export function addInput(pair: string, inputs: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (!name) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  return { ...inputs, [name]: value };
}
