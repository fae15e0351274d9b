import type { Command } from "commander";
import { EXIT } from "../exit.js";
import { print, printJson } from "../terminal/output.js";
import { paint, printable } from "../terminal/text.js";

const STYLES = { ok: "green", warn: "yellow", fail: "red" } as const;

export function registerDoctor(program: Command): void {
  program
    .command("doctor")
    .description("check the settings, the engine and the sandbox")
    .option("--config <file>", "the settings file")
    .option("--json", "write one JSON object per check")
    .action(async (options: { config?: string; json?: boolean }) => {
      const { diagnose } = await import("../doctor.js");
      for await (const finding of diagnose(options.config)) {
        const { check, status, detail } = finding;
        if (options.json) printJson(finding);
        else
          print(
            `${paint(STYLES[status], status.padEnd(4), process.stdout)}  ${check.padEnd(10)}  ${printable(detail)}`,
          );
        if (status === "fail") process.exitCode ??= check === "settings" ? EXIT.usage : EXIT.failed;
      }
    });
}
