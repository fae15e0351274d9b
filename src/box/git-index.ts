// Reads the names in git's index, as gitformat-index(5) lays it out. Asking git would load the repository's settings.

import { join } from "node:path";
import { namesIn } from "../util/paths.js";
import { bytesOf } from "./git-files.js";

const MAX_INDEX_BYTES = 256 * 1024 * 1024;
/** A name may go on from the one before, so a small file can spell gigabytes. Real ones take less than their entries. */
const MAX_NAME_BYTES_PER_BYTE = 64;
const GITLINK = 0o160000;
/** SHA-1 and SHA-256. The file does not say which it uses. */
const HASH_BYTES = [20, 32];

type Wanted = "all" | "submodules";

/** The paths that a git folder's index lists. Empty if there is none. */
export function trackedIn(gitFolder: string): string[] {
  return [...readIndex(join(gitFolder, "index"), "all"), ...readShared(gitFolder, "all")].filter(Boolean);
}

export function submodulesIn(gitFolder: string): string[] {
  const own = readIndex(join(gitFolder, "index"), "submodules");
  // A split index changes an entry of its shared part without naming it, so any of those may be the submodule.
  return [...own, ...readShared(gitFolder, own.includes("") ? "all" : "submodules")].filter(Boolean);
}

function readShared(gitFolder: string, wanted: Wanted): string[] {
  const parts = namesIn(gitFolder).filter((name) => name.startsWith("sharedindex."));
  return parts.flatMap((name) => readIndex(join(gitFolder, name), wanted));
}

function readIndex(file: string, wanted: Wanted): string[] {
  const index = bytesOf(file, MAX_INDEX_BYTES);
  if (!index || index.length < 12 || index.toString("latin1", 0, 4) !== "DIRC") return [];
  return HASH_BYTES.flatMap((hashBytes) => pathsOf(index, hashBytes, wanted));
}

/** Stops at the first entry that makes no sense. */
function pathsOf(index: Buffer, hashBytes: number, wanted: Wanted): string[] {
  const isCompressed = index.readUInt32BE(4) === 4;
  const paths: string[] = [];
  let name = "";
  let start = 12;
  let room = Math.min(MAX_INDEX_BYTES, MAX_NAME_BYTES_PER_BYTE * index.length);
  for (let left = index.readUInt32BE(8); left > 0 && start + hashBytes + 44 < index.length; left--) {
    const flags = index.readUInt16BE(start + 40 + hashBytes);
    let at = start + 42 + hashBytes + (flags & 0x4000 ? 2 : 0);
    let kept = "";
    if (isCompressed) {
      let dropped = -1;
      let byte: number;
      do {
        byte = index[at++] ?? 0;
        dropped = (dropped + 1) * 128 + (byte & 127);
      } while (byte & 128);
      kept = name.slice(0, Math.max(0, name.length - dropped));
    }
    const length = flags & 0xfff;
    const end = length === 0xfff ? index.indexOf(0, at) : at + length - kept.length;
    room -= kept.length + end - at;
    if (end < at || end >= index.length || room < 0) break;
    const isWanted = wanted === "all" || (index.readUInt32BE(start + 24) & 0o170000) === GITLINK;
    if (isWanted || isCompressed) name = kept + index.toString("latin1", at, end);
    if (isWanted) paths.push(Buffer.from(name, "latin1").toString().split("\0", 1).join(""));
    if (index[end] !== 0 && wanted === "all") return [];
    start = isCompressed ? end + 1 : start + ((end - start + 8) & ~7);
  }
  return paths;
}
