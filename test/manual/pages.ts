import { readdirSync, readFileSync } from "node:fs";

const FENCED = /^```(\w*)\n(.*?)^```$/gms;

export const read = (path: string): string => readFileSync(path, "utf8");

export const markdownIn = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".md"))
    .map((name) => (folder === "." ? name : `${folder}/${name}`));

export const proseOf = (page: string): string => read(page).replace(FENCED, "");

export const blocksOf = (page: string, language: string): string[] =>
  [...read(page).matchAll(FENCED)].filter((match) => match[1] === language).map((match) => match[2]);

/** The tutorials have tests of their own, which follow them from top to bottom. */
export const REFERENCE: string[] = markdownIn("docs").filter((page) => !page.startsWith("docs/tutorial"));
