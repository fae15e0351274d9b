import { clearStored, readStored, watchStored, writeStored } from "../lib/stored.js";
import { unsubscribe } from "../notifications/push.js";
import { client } from "./client.js";

/** Takes the token out of a sign-in link, and so out of the address bar and the history. */
export function takeLinkToken(): string | undefined {
  const { hash } = location;
  if (!hash.startsWith("#token=")) return undefined;
  history.replaceState(null, "", location.pathname);
  return tokenIn(hash);
}

/** Takes out of the address the code of a sign-in at the provider that failed. */
export function takeSignInFailure(): string | undefined {
  const code = new URLSearchParams(location.search).get("signIn") ?? undefined;
  if (code) history.replaceState(null, "", location.pathname + location.hash);
  return code;
}

/** Signs in at the provider, and comes back to the screen that was asked for. */
export function providerHref(): string {
  return `../session/oidc?${new URLSearchParams({ next: location.hash.slice(1) })}`;
}

/** People paste the whole link as often as the token. */
export function tokenIn(pasted: string): string {
  const [, query] = pasted.trim().split("#token=");
  if (query === undefined) return pasted.trim();
  return new URLSearchParams(`token=${query.replaceAll("+", "%2B")}`).get("token") ?? "";
}

/** Whose drafts and choices this browser holds. */
const OWNER = "owner";

function forgetPerson(): void {
  clearStored((key) => key !== "theme" && key !== OWNER);
}

/** Call it before any screen shows. Another person's drafts go; the same person's outlast a session that expired. */
export function adoptBrowser(name: string): void {
  if (![name, ""].includes(readStored(OWNER))) forgetPerson();
  writeStored(OWNER, name);
}

/** Tabs share the cookie, so none may go on showing what `name` could see once they have gone. */
export function leaveWith(name: string): () => void {
  return watchStored(OWNER, () => {
    if (readStored(OWNER) === name) return;
    history.replaceState(null, "", location.pathname);
    location.reload();
  });
}

export async function signOut(): Promise<void> {
  // Whoever uses this browser next must not get this person's notifications.
  await unsubscribe();
  await client.session.signOut();
  forgetPerson();
  writeStored(OWNER, "");
}
