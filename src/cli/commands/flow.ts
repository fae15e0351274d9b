import type { Command } from "commander";

export function registerFlow(_program: Command): void {}
