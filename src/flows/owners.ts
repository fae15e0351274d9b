import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { tryLock } from "../store/file-lock.js";

// A command that drives a flow run itself holds a lock, so that a server on the same home, whose settings may differ,
// leaves the flow run alone for as long as the command lives.

function lockFile(home: string, owner: string): string {
  return join(home, "flow-owners", owner);
}

export function becomeOwner(home: string): { owner: string; resign(): void } {
  const owner = randomUUID();
  const file = lockFile(home, owner);
  mkdirSync(dirname(file), { recursive: true });
  const unlock = tryLock(file);
  return {
    owner,
    resign(): void {
      unlock?.();
      rmSync(file, { force: true });
    },
  };
}

export function isOwnerAlive(home: string, owner: string): boolean {
  const file = lockFile(home, owner);
  if (!existsSync(file)) return false;
  const unlock = tryLock(file);
  if (!unlock) return true;
  unlock();
  rmSync(file, { force: true });
  return false;
}
