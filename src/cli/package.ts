import { fileURLToPath } from "node:url";

/** A file that ships with Longrein, by its path in the package. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
