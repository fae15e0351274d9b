import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";

const placesSchema = z.object({ folder: z.string(), home: z.string() });

/** Where the latest demo keeps its copy of the sample, and which home it uses. */
export type DemoPlaces = z.infer<typeof placesSchema>;

/** All that a demo leaves in the real home, so that other commands can find it. */
export function demoPointer(realHome: string): string {
  return join(realHome, "demo.json");
}

export function readDemoPlaces(realHome: string): DemoPlaces | undefined {
  try {
    return placesSchema.parse(JSON.parse(readFileSync(demoPointer(realHome), "utf8")));
  } catch {
    return undefined;
  }
}

export function writeDemoPlaces(realHome: string, places: DemoPlaces): void {
  mkdirSync(realHome, { recursive: true, mode: 0o700 });
  writeFileSync(demoPointer(realHome), JSON.stringify(places));
}
