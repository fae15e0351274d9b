import { chmodSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { findEngine, installedEngines } from "./find-engine.js";

it("prefers the bundled engine to one on PATH, unless cliPath names that one", () => {
  const folder = scratchFolder({ claude: "" });
  chmodSync(join(folder, "claude"), 0o755);
  expect(findEngine(undefined, { PATH: folder })).toContain("claude-agent-sdk-");
  expect(findEngine("claude", { PATH: folder })).toBe(join(folder, "claude"));
});

it("looks on PATH and then in the home, but never in the current folder", () => {
  const [bin, home] = [scratchFolder(), scratchFolder()];
  const folders = installedEngines({ PATH: [".", "", bin].join(delimiter), HOME: home }).map(dirname);
  expect(folders.slice(0, 2)).toEqual([bin, join(home, ".local", "bin")]);
});
