import type { Command } from "commander";
import type { Noun } from "../definitions.js";

const actions = (): Promise<typeof import("../definitions.js")> => import("../definitions.js");

function register(program: Command, noun: Noun): void {
  const group = program.command(noun).description(`list, store and retire ${noun}s`);
  const add = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .option("--config <file>", "the settings file")
      .option("--json", `write one JSON object per ${noun}`);

  add("list", "list those of the settings, and the stored ones")
    .option("--archived", "include the archived")
    .action(async (options) => (await actions()).list(noun, options));
  add("apply", `store the ${noun} in a YAML or JSON file, as a new version if it differs`)
    .argument("<file>", "its name and fields")
    .action(async (file, options) => (await actions()).apply(noun, file, options));
  add("show", "print one as YAML that apply takes")
    .argument("<name>", `the ${noun}'s name`)
    .argument("[version]", "by default the latest")
    .action(async (name, version, options) => (await actions()).show(noun, name, version, options));
  for (const [name, description] of [
    ["versions", "list its versions"],
    ["archive", "keep it from new threads, for good"],
    ["delete", "delete it with its versions; its threads go on"],
  ] as const) {
    add(name, description)
      .argument("<name>", `the ${noun}'s name`)
      .action(async (which, options) => (await actions())[name === "delete" ? "remove" : name](noun, which, options));
  }
}

export function registerDefinitions(program: Command): void {
  register(program, "agent");
  register(program, "environment");
}
