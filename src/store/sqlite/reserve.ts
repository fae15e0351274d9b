import { rmSync } from "node:fs";
import { join } from "node:path";
import { holdBack, isDiskFull } from "../../util/disk-room.js";
import { Routine } from "../../util/routine.js";

const RESERVE_BYTES = 1024 * 1024;
const RETAKE_MS = 1000;

/** Space held back and given up when the disk fills, so that runs can still record why they failed. */
export class Reserve {
  readonly #file: string;
  #isHeld = false;

  constructor(private readonly home: string) {
    this.#file = join(home, "reserve");
  }

  giveUp(): void {
    this.#isHeld = false;
    rmSync(this.#file, { force: true });
  }

  /** Takes it whenever the disk has room for it, from now on. Returns the function that stops that. */
  async keep(): Promise<() => Promise<void>> {
    const take = async (): Promise<void> => {
      if (this.#isHeld || (await isDiskFull(this.home))) return;
      holdBack(this.#file, RESERVE_BYTES);
      this.#isHeld = true;
    };
    await take();
    // A home that has gone is reported by whoever writes next.
    const routine = new Routine(take, () => {}, RETAKE_MS);
    return () => routine.stop();
  }
}
