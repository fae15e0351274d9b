import type { Command } from "commander";

export function registerRobot(_program: Command): void {}
