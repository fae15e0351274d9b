import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Plugin } from "vite";

const FONTS = ["@fontsource-variable/inter", "@fontsource-variable/jetbrains-mono"];

/** Vite's `build.license` lists the packages in the scripts. It misses the fonts, which come in through CSS. */
export function fontLicences(fileName: string): Plugin {
  const { resolve } = createRequire(import.meta.url);
  return {
    name: "font-licences",
    generateBundle(): void {
      const texts = FONTS.map((font) => `## ${font}\n\n${readFileSync(resolve(`${font}/LICENSE`), "utf8")}`);
      this.emitFile({ type: "asset", fileName, source: texts.join("\n") });
    },
  };
}
