import { quote } from "../findings.js";

// Words, variables and streams are plain strings here. What only running the line would reveal is marked by a Unicode
// noncharacter, which survives being joined, piped, stored and parsed again as a nested script.

/** Stands for text that cannot be known without running the line. */
export const UNKNOWN = "\uFDD0";
/** Stands for text that came from the network. */
export const DOWNLOADED = "\uFDD1";
/** Separates the words that one expansion gives, and the elements of an array. */
export const WORD_BREAK = "\uFDD2";

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN) && !text.includes(DOWNLOADED);
}

/** What a program that we cannot follow makes of its inputs: a download stays a download. */
export function derivedFrom(...inputs: string[]): string {
  return inputs.some((input) => input.includes(DOWNLOADED)) ? DOWNLOADED : UNKNOWN;
}

export function show(text: string): string {
  return quote(text.replace(/[\uFDD0-\uFDD2]/g, "…"));
}

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\\": "\\", '"': '"', "'": "'" };

/** Backslash escapes, as `printf` and most languages read them. */
export function decodeEscapes(text: string): string {
  return text.replace(/\\(x[\da-f]{1,2}|u[\da-f]{4}|0?[0-7]{1,3}|.)/gi, (whole, code: string) => {
    if (/^[xu]./.test(code)) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    return /^[0-7]/.test(code) ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? whole);
  });
}
