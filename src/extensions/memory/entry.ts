import { createHash } from "node:crypto";
import type { MemoryOwner, MemoryType } from "../../protocol/memories.js";
import type { MemoryColumns } from "./store/memories.js";
import { termsOf } from "./terms.js";

const OWNER_MARK_LENGTH = 10;

function sha256(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/**
 * Begins each of an owner's terms, so that a search reads only that owner's part of the index. It is there for speed:
 * what keeps owners apart is that rows are read by tenant, agent and user.
 */
export function markOf({ agent, userId, tenant }: MemoryOwner): string {
  return sha256([agent, userId, ...(tenant ? [tenant] : [])]).slice(0, OWNER_MARK_LENGTH);
}

/** No word gives a term that begins with an underscore. */
export function typeTerm(type: MemoryType): string {
  return `_${type}`;
}

/** Two texts are the same if they differ only in letter case or spacing. */
export function columnsOf(owner: MemoryOwner, content: string, type: MemoryType): MemoryColumns {
  const mark = markOf(owner);
  const text = content.normalize().toLowerCase().replace(/\s+/g, " ");
  return {
    type,
    content: JSON.stringify(content),
    // It is unique for an agent and a user, whose names tenants may share.
    fingerprint: sha256(owner.tenant ? [owner.tenant, text] : text).slice(0, 32),
    terms: [typeTerm(type), ...termsOf(content)].map((term) => mark + term).join(" "),
  };
}
