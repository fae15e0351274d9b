import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isRecord } from "../protocol/errors.js";
import type { Settings } from "../runtime/settings/types.js";
import { isNoRoom } from "../util/disk-room.js";
import { Routine } from "../util/routine.js";
import { isSameSecret, randomSecret, readHomeToken, sign } from "./token.js";

export const CHALLENGE_HEADER = "longrein-challenge";
export const PROOF_HEADER = "longrein-proof";
const PROBE_TIMEOUT_MS = 3000;
const RETRY_MS = 1000;

interface Announcement {
  url: string;
  workspacesRoot: string;
  /** New at each start. Whoever can sign with it is the server that wrote the file. */
  proofKey: string;
}

export interface FoundServer {
  url: string;
  token: string;
  workspacesRoot: string;
}

/**
 * Tells commands on this home where the server is; on a full disk, as soon as there is room. The function that it
 * returns takes that back.
 */
export async function announce(
  home: string,
  announcement: Announcement,
  onError: (error: unknown) => void,
): Promise<() => Promise<void>> {
  const file = join(home, "server.json");
  const draft = `${file}.${process.pid}`;
  let isWritten = false;
  const write = async (): Promise<void> => {
    if (isWritten) return;
    try {
      await writeFile(draft, `${JSON.stringify({ ...announcement, pid: process.pid })}\n`, { mode: 0o600 });
      await rename(draft, file);
      isWritten = true;
    } catch (error) {
      await rm(draft, { force: true });
      if (!isNoRoom(error)) throw error;
    }
  };
  await write();
  const retries = isWritten ? undefined : new Routine(write, onError, RETRY_MS);
  return async () => {
    await retries?.stop();
    if ((await readAnnouncement(home))?.proofKey === announcement.proofKey) await rm(file, { force: true });
  };
}

/**
 * The server that runs on this home, if there is one and a token at hand opens it. After a crash the file stays and any
 * program may take the port, so no token is sent until the other end has proved who it is.
 */
export async function findServer(settings: Pick<Settings, "home" | "token">): Promise<FoundServer | undefined> {
  const announcement = await readAnnouncement(settings.home);
  if (!announcement) return undefined;
  const { url, workspacesRoot, proofKey } = announcement;

  const challenge = randomSecret();
  const proof = (await probe(`${url}/health`, { [CHALLENGE_HEADER]: challenge }))?.headers.get(PROOF_HEADER);
  if (!proof || !isSameSecret(proof, sign(proofKey, challenge))) return undefined;

  for (const token of [settings.token, await readHomeToken(settings.home)]) {
    if (token && (await probe(`${url}/info`, { authorization: `Bearer ${token}` }))?.ok) {
      return { url, token, workspacesRoot };
    }
  }
  return undefined;
}

function probe(url: string, headers: Record<string, string>): Promise<Response | undefined> {
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  return fetch(url, { method: "HEAD", headers, redirect: "error", signal }).catch(() => undefined);
}

async function readAnnouncement(home: string): Promise<Announcement | undefined> {
  const found: unknown = await readFile(join(home, "server.json"), "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  if (!isRecord(found)) return undefined;
  const { url, workspacesRoot, proofKey } = found;
  const isWhole = typeof url === "string" && typeof workspacesRoot === "string" && typeof proofKey === "string";
  return isWhole ? { url, workspacesRoot, proofKey } : undefined;
}
