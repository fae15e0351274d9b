import { defineConfig } from "vitest/config";

const ALL = ["src/**/*.test.ts", "test/**/*.test.ts", "web/**/*.test.ts"];
/** These replace a module, the clock or the environment, or share one browser, so each file gets a fresh process. */
const ISOLATED = [
  "test/**/ui.test.ts",
  "test/web/*.test.ts",
  "test/{team/notifications,team/teams-day,tenants/operator}.test.ts",
  "src/ai/approval-proxy.test.ts",
  "src/extensions/skills/commands.test.ts",
  "src/client/client.test.ts",
  "src/server/{gateway/peer,streams}.test.ts",
  "src/testing/strict/strict-api.test.ts",
  "src/workspaces/checkpoints/index.test.ts",
  "test/{doors/ai,runtime/faults,runtime/fencing,sdk/failures,store/postgres}.test.ts",
];

/** What each project has. The global set-up is not among it, since it would then run once for each. */
const EACH = {
  testTimeout: 90_000,
  hookTimeout: 90_000,
  // The default of a second is too short on a busy machine. A poll that succeeds ends at once.
  expect: { poll: { timeout: 30_000 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    // Most tests start real engines, so they are bound by the cores. A third worker fills the others' waits.
    maxWorkers: 3,
    projects: [
      // Loading the product again for each file would add a minute.
      { test: { ...EACH, name: "shared", include: ALL, exclude: ISOLATED, isolate: false } },
      { test: { ...EACH, name: "isolated", include: ISOLATED } },
    ],
  },
});
