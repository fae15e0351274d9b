import { AsyncLocalStorage } from "node:async_hooks";
import { afterAll, beforeAll, onTestFinished } from "vitest";

type CleanUp = () => void | Promise<void>;

const sharing = new AsyncLocalStorage<CleanUp[]>();

/** Runs when the test ends or, within `shared`, when the last test has. */
export function whenDone(cleanUp: CleanUp) {
  const later = sharing.getStore();
  if (later) later.unshift(cleanUp);
  else onTestFinished(cleanUp);
}

const atFileEnd: CleanUp[] = [];

/** For a helper's own state. It cannot use `afterAll`, since it is loaded once for many files. */
export const whenFileIsDone = (cleanUp: CleanUp) => void atFileEnd.unshift(cleanUp);

export async function endFile() {
  for (const cleanUp of atFileEnd.splice(0)) await cleanUp();
}

/** Runs a slow start once for the enclosing file or `describe`. Its result is there to be asked for in each test. */
export function shared<T>(start: () => Promise<T>): () => T {
  const cleanUps: CleanUp[] = [];
  let started: T;
  beforeAll(async () => {
    // While it is enabled, every promise in the process is slower.
    started = await sharing.run(cleanUps, start).finally(() => sharing.disable());
  });
  afterAll(async () => {
    for (const cleanUp of cleanUps) await cleanUp();
  });
  return () => started;
}
