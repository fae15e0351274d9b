import { execFile } from "node:child_process";
import { statfs } from "node:fs/promises";

const MB = 2 ** 20;

/** A thread that is over its limit may add this much, since even a command that deletes writes a little. */
const SLACK_BYTES = MB;

/** What others delete can hide a thread's growth from the file system's total, so no measurement is trusted for longer. */
const TRUSTED_MS = 60_000;
const MEASURE_TIMEOUT_MS = 120_000;

/** In a user namespace, the owner of a folder can read it whatever its mode. */
const AS_READER = [
  "bwrap",
  "--unshare-user",
  "--die-with-parent",
  "--cap-add",
  "CAP_DAC_READ_SEARCH",
  "--ro-bind",
  "/",
  "/",
];

/** Watches the size of a thread's folders. Most calls cost one `statfs`. */
export class DiskLimit {
  readonly message: string;
  private readonly limit: number;
  private size = 0;
  /** How far the file system's total has moved since `size` was measured, up and down added together. */
  private movement = 0;
  private usedWhenMeasured: number | undefined;
  /** The size that growth is counted from. Undefined until the first measurement. */
  private accepted: number | undefined;
  private usedOnDisk = 0;
  private measuredAt = Number.NEGATIVE_INFINITY;
  private checking: Promise<boolean> | undefined;
  private readonly ready: Promise<unknown>;

  /** Measures what is there already, which never counts as growth. */
  constructor(
    private readonly folder: string,
    limitMb: number,
    what = "This thread's home and /tmp",
  ) {
    this.limit = limitMb * MB;
    this.message = `${what} hold more than ${limitMb} MB, so its commands were ended. Delete files there, or the operator can raise limits.diskMb in the agent's environment.`;
    this.ready = this.check();
  }

  /**
   * True when the folder is over the limit and has grown since it was last seen to be. After ending the commands, ask
   * once more and ignore the answer, or their last writes count against the next command. It never throws.
   */
  isGrowingPastLimit(): Promise<boolean> {
    this.checking ??= this.ready
      .then(() => this.check())
      .finally(() => {
        this.checking = undefined;
      });
    return this.checking;
  }

  private async check(): Promise<boolean> {
    const used = await statfs(this.folder).then(
      ({ blocks, bfree, bsize }) => (blocks - bfree) * bsize,
      () => this.usedOnDisk,
    );
    this.movement += Math.abs(used - this.usedOnDisk);
    this.usedOnDisk = used;
    const isTrusted = performance.now() - this.measuredAt < TRUSTED_MS;
    if (isTrusted && (this.size + this.movement <= this.limit || this.movement === 0)) return false;

    const { bytes, isWhole } = await measure([this.folder]);
    // If a part could not be measured, all that the file system has grown by is put down to it.
    const size = isWhole ? bytes : Math.max(bytes, this.size + used - (this.usedWhenMeasured ?? used));
    this.measuredAt = performance.now();
    this.usedWhenMeasured = used;
    this.movement = 0;
    const before = this.accepted ?? size;
    const isGrowing = size > this.limit && (before <= this.limit || size > before + SLACK_BYTES);
    this.size = size;
    this.accepted = isGrowing ? size : Math.min(before, size);
    return isGrowing;
  }
}

/** `du` follows no link, even one swapped in as it walks, counts a hard link once, and goes to any depth. */
export function measure(folders: readonly string[], hasBoxes = true): Promise<{ bytes: number; isWhole: boolean }> {
  const reader = hasBoxes && process.getuid?.() !== 0 ? AS_READER : [];
  const [program = "du", ...args] = [...reader, "du", "-skxc", "--", ...folders];
  const options = { env: { PATH: process.env.PATH, LC_ALL: "C" }, timeout: MEASURE_TIMEOUT_MS };
  return new Promise((resolve) => {
    execFile(program, args, options, (_error, stdout, stderr) => {
      const kilobytes = Number.parseInt(stdout.trimEnd().split("\n").at(-1) ?? "", 10);
      // A file that goes away during the walk is an error to du, and none to us.
      resolve({ bytes: (kilobytes || 0) * 1024, isWhole: kilobytes >= 0 && !stderr.includes("Permission denied") });
    });
  });
}
