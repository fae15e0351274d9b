import type { Push } from "../../protocol/events.js";

const GIT_ENDPOINT = /^(.+?)\/(info\/refs$|git-upload-pack$|git-receive-pack$|info\/lfs\/|gitlab-lfs\/objects\/)/;

/** One spelling for a repository's address: forges take it with and without `.git`. */
export function repositoryNamed(address: string): string {
  return address.replace(/(?<!\/)\/+$/, "").replace(/\.git$/, "");
}

/** The repository that a request of git or Git LFS is for. Undefined for any other request. */
export function repositoryOf(url: URL): string | undefined {
  const path = GIT_ENDPOINT.exec(url.pathname)?.[1];
  return path === undefined ? undefined : repositoryNamed(url.origin + path);
}

/** A request that would change something with a credential: the input of `CredentialedWrite`. */
export type Write = {
  method: string;
  url: string;
  /** Set only for a push, and for the upload of its large files. */
  refs?: string[];
  deletes?: string[];
};

function isAmong(patterns: readonly string[], ref: string): boolean {
  return patterns.some((pattern) => {
    const [before = "", after] = pattern.split("*");
    return after === undefined ? ref === pattern : ref.startsWith(before) && ref.slice(before.length).endsWith(after);
  });
}

/** Whether a write does nothing but what this push set out to do. */
export function isPartOf(push: Push, { url, refs, deletes = [] }: Write): boolean {
  const address = new URL(url);
  if (!refs || repositoryOf(address) !== repositoryNamed(push.remote)) return false;
  // Large files belong to the repository, not to a branch.
  if (address.pathname.endsWith("/info/lfs/objects/batch")) return true;
  const deleted = new Set(deletes);
  return refs.every((ref) => isAmong(deleted.has(ref) ? push.deletes : push.refs, ref));
}
