import { defineConfig } from "vitest/config";

const ALL = ["src/**/*.test.ts", "test/**/*.test.ts", "web/**/*.test.ts"];
/** These replace a module or the timers, or need a process that nothing has used, so each file gets a fresh one. */
const ISOLATED = [
  "src/ai/approval-proxy.test.ts",
  "src/client/client.test.ts",
  "src/server/{gateway/peer,streams}.test.ts",
  "test/{runtime/faults,store/postgres}.test.ts",
];

/** What each project has. The global set-up is not among it, since it would then run once for each. */
const EACH = {
  setupFiles: "test/support/each-file.ts",
  // Few functions stay hot for long enough to repay inlining, a later file needs them again, and most objects die young.
  execArgv: ["--no-turbo-inlining", "--no-flush-bytecode", "--min-semi-space-size=32", "--max-semi-space-size=32"],
  // Each of the tens of thousands of programs that tests start begins as a fork, which copies huge pages' tables far faster.
  env: { GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" },
  testTimeout: 90_000,
  hookTimeout: 90_000,
  // The default of a second is too short on a busy machine. A poll that succeeds ends at once.
  expect: { poll: { timeout: 30_000 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    experimental: { fsModuleCache: true },
    // Most tests start real engines, so they are bound by the cores. Two more workers fill the others' waits.
    maxWorkers: 4,
    projects: [
      // Loading the product again for each file would add a minute.
      { test: { ...EACH, name: "shared", include: ALL, exclude: ISOLATED, isolate: false } },
      { test: { ...EACH, name: "isolated", include: ISOLATED } },
    ],
  },
});
