import { clearStored } from "../lib/stored.js";
import { client } from "./client.js";

/** Takes the token out of a sign-in link, and so out of the address bar and the history. */
export function takeLinkToken(): string | undefined {
  const { hash } = location;
  if (!hash.startsWith("#token=")) return undefined;
  history.replaceState(null, "", location.pathname);
  return tokenIn(hash);
}

/** People paste the whole link as often as the token. */
export function tokenIn(pasted: string): string {
  const [, query] = pasted.trim().split("#token=");
  if (query === undefined) return pasted.trim();
  return new URLSearchParams(`token=${query.replaceAll("+", "%2B")}`).get("token") ?? "";
}

export async function signOut(): Promise<void> {
  await client.session.signOut();
  clearStored("draft.");
  location.reload();
}
