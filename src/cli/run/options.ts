import type { BranchOptions } from "../branch-options.js";
import type { ControlOptions } from "../control-options.js";

export interface RunOptions extends BranchOptions, ControlOptions {
  cwd?: string;
  agent?: string;
  thread?: string;
  config?: string;
  server?: string;
  maxBudgetUsd?: number;
  /** In seconds. */
  timeout?: number;
  outputSchema?: string;
  wait?: boolean;
  failOnRefusal?: boolean;
  json?: boolean;
  quiet?: boolean;
}
