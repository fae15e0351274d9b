import { z } from "zod";
import { LongreinError } from "../protocol/errors.js";

interface QuerySpec {
  method: string;
  /** A loose object takes any parameter. */
  query?: z.ZodObject;
  answer?: z.ZodType;
}

function takes({ query }: QuerySpec, name: string): boolean {
  const others = query?.def.catchall;
  return Object.hasOwn(query?.shape ?? {}, name) || (others !== undefined && !(others instanceof z.ZodNever));
}

/** The key in `metadata.KEY` or `metadata[KEY]`, for a route that filters so. */
function metadataKeyIn(spec: QuerySpec, name: string): string | undefined {
  const [, dotted, bracketed] = /^metadata(?:\.(.+)|\[(.+)\])$/s.exec(name) ?? [];
  return Object.hasOwn(spec.query?.shape ?? {}, "metadata") ? (dotted ?? bracketed) : undefined;
}

function isList({ answer }: QuerySpec): boolean {
  return answer instanceof z.ZodObject && "nextCursor" in answer.shape;
}

/** `_` is what scripts add to beat a cache, and a short list comes whole whatever page is asked for. */
function isIdle(spec: QuerySpec, name: string, value: string): boolean {
  const isPaging = isList(spec) && (name === "limit" || name === "cursor");
  return name === "_" || (spec.method === "get" && (value === "" || isPaging));
}

/** With a filter passed over, the answer would be to another question. */
export function refuseUnknownQuery(spec: QuerySpec, url = ""): void {
  // Such a route has no filter to get wrong, and programs may send every route the same query.
  if (!spec.query && !isList(spec)) return;
  const refusal = (message: string): Error => new LongreinError("invalid", "invalid_request", message);
  const seen = new Set<string>();
  for (const [name, value] of new URLSearchParams(/\?.*/s.exec(url)?.[0])) {
    const isPair = metadataKeyIn(spec, name) !== undefined;
    if (seen.has(name) && (isPair || Object.hasOwn(spec.query?.shape ?? {}, name)))
      throw refusal(`${name}: is given twice. Give it once.`);
    seen.add(name);
    if (isPair || takes(spec, name) || isIdle(spec, name, value)) continue;
    const known = Object.keys(spec.query?.shape ?? {}).join(", ");
    throw refusal(`${name}: this route has no such parameter. It takes ${known || "none"}.`);
  }
}

/**
 * A read passes over a blank parameter, as a form or a template sends one, unless blank means something there.
 * A change does not, since it would then land somewhere else.
 */
export function queryOf(spec: QuerySpec, given: Record<string, string>): Record<string, unknown> {
  const counts = (name: string, value: string): boolean =>
    spec.method !== "get" ||
    value !== "" ||
    (name !== "cursor" && spec.query?.shape[name]?.safeParse(value).success === true);
  const entries = Object.entries(given);
  const pairs = entries.map(([name, value]) => [metadataKeyIn(spec, name), value]).filter(([key]) => key !== undefined);
  return {
    ...(pairs.length > 0 && { metadata: Object.fromEntries(pairs) }),
    ...Object.fromEntries(entries.filter(([name, value]) => takes(spec, name) && counts(name, value))),
  };
}
