#!/usr/bin/env node
import { CommanderError } from "commander";
import { LongreinError } from "../protocol/errors.js";
import { EXIT, exitCodeOf } from "./exit.js";
import { stopWhenOutputCloses } from "./interrupts.js";
import { makeProgram } from "./program.js";
import { reportError } from "./terminal/output.js";

const program = await makeProgram();
stopWhenOutputCloses();
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    // Commander has printed the help or the fault already.
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  } else {
    reportError(error);
    process.exitCode = error instanceof LongreinError ? exitCodeOf(error) : EXIT.failed;
  }
}
