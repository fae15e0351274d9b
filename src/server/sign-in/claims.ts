import { isRecord, LongreinError } from "../../protocol/errors.js";
import type { Identity } from "../../runtime/people/enrol.js";

const MAX_GROUPS = 2000;
const MAX_NAME_LENGTH = 150;

export type Claims = Record<string, unknown>;

/** By its whole name, which may be a URL, or else by a path such as `realm_access.roles`. */
export function claimAt(claims: Claims, name: string): unknown {
  if (Object.hasOwn(claims, name)) return claims[name];
  return name.split(".").reduce<unknown>((within, key) => (isRecord(within) ? within[key] : undefined), claims);
}

/** People choose their own names, and those go into terminals, logs and commits. */
function oneLine(claim: unknown): string | undefined {
  if (typeof claim !== "string") return undefined;
  const line = claim.replace(/[\s\p{Cc}\p{Cs}\p{Bidi_Control}<>]+/gu, " ").trim();
  return [...line].slice(0, MAX_NAME_LENGTH).join("") || undefined;
}

function emailOf({ email, email_verified: verified }: Claims): string | null {
  const isAddress = oneLine(email) === email && typeof email === "string" && /^[^\s@/]+@[^\s@/]+$/.test(email);
  // Some providers say nothing, and others write a flag as text or as a number.
  return isAddress && /^("?(true|1)"?|null)$/i.test(JSON.stringify(verified ?? null)) ? email : null;
}

function groupsOf(claim: unknown): string[] {
  const groups = [...new Set([claim].flat().filter((each) => typeof each === "string"))];
  if (groups.length <= MAX_GROUPS) return groups.sort();
  const message = `The provider names over ${MAX_GROUPS} groups. Have it send only those that Longrein uses.`;
  throw new LongreinError("too_large", "sign_in_failed", message);
}

export function identityOf(claims: Claims & { iss: string; sub: string }, groupsClaim: string): Identity {
  const email = emailOf(claims);
  // A login must pass neither for an address that the provider stands behind, nor for a tenant's token or an automation.
  const login = (oneLine(claims.preferred_username) ?? oneLine(claims.sub) ?? "person").replace(/[@/:]/g, "_");
  return {
    issuer: claims.iss,
    subject: claims.sub,
    login,
    displayName: oneLine(claims.name) ?? email ?? login,
    email,
    groups: groupsOf(claimAt(claims, groupsClaim)),
  };
}
