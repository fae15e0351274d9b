import type { ParameterExpansionPart, Word } from "unbash";
import { matchesWildcard } from "../wildcard.js";
import type { Scope } from "./scope.js";
import { derivedFrom, isKnown, UNKNOWN, WORD_BREAK } from "./text.js";

/** Longer values are not edited: the result counts as unknown. */
const MAX_EDITED_LENGTH = 512;

/** A variable's value, or undefined for one that the line has not set. */
export function lookUp(scope: Scope, name: string): string | undefined {
  if (name === "PWD") return scope.cwd;
  if (/^[1-9]\d*$/.test(name)) return scope.variables.get("@")?.split(WORD_BREAK)[Number(name) - 1];
  return scope.variables.get(name === "*" ? "@" : name);
}

/** The value of `${…}`. */
export function parameterValue(
  part: ParameterExpansionPart,
  read: (name: string) => string | undefined,
  textOf: (word: Word | undefined) => string,
): string {
  const index = textOf(part.index);
  const whole = read(part.parameter);
  const element = /^\d+$/.test(index) ? whole?.split(WORD_BREAK)[Number(index)] : whole;
  const value = part.prefix === "!" ? read(element ?? "") : part.prefix === "#" ? UNKNOWN : element;
  const { operation } = part;

  switch (operation?.type) {
    case undefined:
      return value ?? UNKNOWN;
    case "Default": {
      const operand = textOf(operation.operand);
      if (operation.operator.endsWith("+")) return value === "" ? "" : operand;
      return value || (operation.operator.endsWith("?") ? UNKNOWN : operand);
    }
    case "Remove": {
      const pattern = textOf(operation.operand);
      return edit(value, (text) => remove(text, operation.operator, pattern));
    }
    case "Replace": {
      const [from, to] = [textOf(operation.pattern), textOf(operation.replacement)];
      if (!/^[^*?[]+$/.test(from) || to.length > MAX_EDITED_LENGTH) return UNKNOWN;
      return edit(value, (text) =>
        operation.operator === "//" ? text.split(from).join(to) : text.replace(from, () => to),
      );
    }
    case "Slice": {
      const [offset, length] = [Number(textOf(operation.offset)), Number(textOf(operation.length) || Infinity)];
      if (Number.isNaN(offset + length) || value === undefined) return UNKNOWN;
      if (value.includes(WORD_BREAK) || (!isKnown(value) && offset > 0)) return derivedFrom(value);
      return value.slice(offset).slice(0, length);
    }
    case "CaseModification":
      textOf(operation.operand);
      return edit(value, (text) => (operation.operator.startsWith(",") ? text.toLowerCase() : text.toUpperCase()));
    default:
      return UNKNOWN;
  }
}

function edit(value: string | undefined, change: (text: string) => string): string {
  if (value === undefined) return UNKNOWN;
  return isKnown(value) && value.length <= MAX_EDITED_LENGTH ? change(value) : derivedFrom(value);
}

function remove(text: string, operator: string, pattern: string): string {
  if (!isKnown(pattern) || pattern.length > MAX_EDITED_LENGTH) return UNKNOWN;
  const lengths = Array.from({ length: text.length + 1 }, (_, length) => length);
  for (const length of operator.length === 2 ? lengths.reverse() : lengths) {
    const cut = operator.startsWith("#") ? length : text.length - length;
    const [start, end] = [text.slice(0, cut), text.slice(cut)];
    const [removed, kept] = operator.startsWith("#") ? [start, end] : [end, start];
    if (matchesWildcard(pattern, removed)) return kept;
  }
  return text;
}
