import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { isRecord } from "../protocol/errors.js";

/** A file that ships with Longrein, by its path in the package. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export function packageVersion(): string {
  const manifest: unknown = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));
  return isRecord(manifest) ? String(manifest.version) : "unknown";
}
