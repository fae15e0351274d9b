import { codeOf } from "../protocol/errors.js";
import { EXIT } from "./exit.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** Under npm or npx one Ctrl-C arrives twice: from the terminal, and passed on by the parent. */
const ECHO_MS = 500;
const PARENT_CHECK_MS = 200;

export interface Interruption {
  /** Aborts at Ctrl-C or SIGTERM. A second one ends the process at once. */
  signal: AbortSignal;
  /** Gives the signals back their usual meaning. */
  release(): void;
}

const outputClosed = new AbortController();
let watchers = 0;

/** For work that must be wound up before the process ends. With `untilOutputCloses`, `| head` interrupts it too. */
export function watchInterrupts({ untilOutputCloses = true }: { untilOutputCloses?: boolean } = {}): Interruption {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  let firstAt: number | undefined;
  const onSignal = (): void => {
    firstAt ??= performance.now();
    if (performance.now() - firstAt > ECHO_MS) process.exit(EXIT.interrupted);
    abort();
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  if (untilOutputCloses) outputClosed.signal.addEventListener("abort", abort);
  watchers++;
  return {
    signal: controller.signal,
    release(): void {
      for (const name of SIGNALS) process.off(name, onSignal);
      outputClosed.signal.removeEventListener("abort", abort);
      watchers--;
    },
  };
}

/** A reader that has had enough, such as `head`, is no fault. */
export function stopWhenOutputCloses(): void {
  process.stdout.on("error", (error) => {
    const readerLeft = codeOf(error) === "EPIPE";
    if (!readerLeft && !outputClosed.signal.aborted) {
      console.error(`longrein: cannot write: ${error.message}`);
      // The result is lost, however well the command itself ends.
      process.once("exit", () => {
        process.exitCode = EXIT.failed;
      });
    }
    outputClosed.abort();
    if (watchers === 0) process.exit();
  });
  // With stderr gone there is nowhere to report it, and the result on stdout is still wanted.
  process.stderr.on("error", () => {});
}

/** npm passes a SIGTERM only to its shell, which dies without passing it on and would leave this process running. */
export function stopWithParent(): void {
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    process.kill(process.pid, "SIGTERM");
  }, PARENT_CHECK_MS).unref();
}
