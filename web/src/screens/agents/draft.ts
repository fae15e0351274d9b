import { isRecord, messageOf } from "../../../../src/protocol/errors.js";
import { fieldFault } from "../../api/refusals.js";
import type { FieldSpec, Fields } from "./kinds.js";

/** The text of each control. `others` is JSON. */
export type Draft = Record<string, string> & { name: string; others: string };

const NONE = "none";

/** Undefined for a value that its control could not give back as it is. */
function textOf({ as }: FieldSpec, value: unknown): string | undefined {
  if (as === "number") return value === undefined ? undefined : String(value);
  if (as === "list") return Array.isArray(value) ? value.join(", ") || NONE : undefined;
  if (typeof value !== "string" || value.trim() === "") return undefined;
  return as === "prose" || !/^\s|\s$|[\r\n]/.test(value) ? value : undefined;
}

function valueFrom({ as }: FieldSpec, text: string): unknown {
  const isNone = text.trim().toLowerCase() === NONE;
  if (as === "prose") return text;
  if (as === "text") return text.trim();
  if (as === "list") return isNone ? [] : text.split(/[\s,]+/).filter(Boolean);
  return Number.isFinite(Number(text)) ? Number(text) : text.trim().toLowerCase();
}

function othersFrom(text: string): Fields {
  let others: unknown;
  try {
    others = JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw fieldFault("others", `must be JSON: ${messageOf(error)}`);
  }
  if (isRecord(others)) return others;
  throw fieldFault("others", "must be a JSON object");
}

export function draftOf(specs: readonly FieldSpec[], name: string, fields: Fields): Draft {
  const texts = Object.fromEntries(specs.map((spec) => [spec.name, textOf(spec, fields[spec.name]) ?? ""]));
  const others = Object.entries(fields).filter(([key]) => !Object.hasOwn(texts, key) || texts[key] === "");
  return { name, ...texts, others: others.length > 0 ? JSON.stringify(Object.fromEntries(others), null, 2) : "" };
}

/** A blank control leaves its field out. Throws a fault that a `Form` shows beside the control. */
export function fieldsOf(specs: readonly FieldSpec[], draft: Draft): Fields {
  const filled = specs.flatMap((spec) => {
    const text = draft[spec.name] ?? "";
    return text.trim() === "" ? [] : [[spec.name, valueFrom(spec, text)]];
  });
  return { ...othersFrom(draft.others), ...Object.fromEntries(filled) };
}
