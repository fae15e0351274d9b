import { join } from "node:path";
import type { Core } from "../../runtime/core.js";
import { hasModelCredentials, loadSettings, type RuntimeOptions, type Settings } from "../../runtime/settings/index.js";
import { startScriptedModel } from "../../testing/scripted-model.js";
import { packageFile } from "../package.js";
import { note } from "../terminal/output.js";
import { choosePlaces } from "./folders.js";
import { describeDemo, describeKept } from "./guide.js";
import { writeDemoPlaces } from "./places.js";
import { layOutSample } from "./sample.js";
import { DEMO_PROMPT, demoScript } from "./script.js";

const MODEL_VARIABLES = /^(ANTHROPIC_|CLAUDE_CODE_USE_)/;
const STORAGE_VARIABLES = /^LONGREIN_(DATABASE_URL|(CHECKPOINTS|BOXES|TENANTS)_PATH)$/;
/** Someone who follows the run with curl alone should still see it end. */
const APPROVAL_TIMEOUT_SECONDS = 120;
/** In the console, whoever stops the server may take their time to start it again. */
const CONSOLE_AGENT = "demo";
const CONSOLE_TIMEOUT_SECONDS = 86_400;

export interface Demo {
  settings: Settings;
  /** Lets other commands find the demo, and returns what to tell the person. */
  announce(core: Core, url: string, token: string | undefined): Promise<string[]>;
  /** Call it once the runs have drained. A demo in which one is unfinished is kept for the next start. */
  takeStock(core: Core): Promise<void>;
  close(): Promise<void>;
}

async function hasUnfinishedRun(core: Core): Promise<boolean> {
  return Object.values((await core.backlog()).runs).some((count) => count > 0);
}

/** Starts the scripted model, and gives it a copy of the sample, or the one that an earlier demo was kept with. */
export async function startDemo(options: RuntimeOptions, real: Settings): Promise<Demo> {
  const { folder, home, isNamedHome, wasKept, remove } = await choosePlaces(real);
  const workingDirectory = join(folder, "shop");
  let hasBox = false;
  // A start that fails, as on a port in use, must leave a kept demo as it was.
  let keep = wasKept;
  const model = await startScriptedModel((request) => demoScript(request, { hasBox }));
  async function close(): Promise<void> {
    await model.close();
    if (!keep && !isNamedHome) remove();
  }

  try {
    if (!wasKept) await layOutSample(workingDirectory);
    const inherited = Object.entries(real.env).filter(
      ([name]) => !MODEL_VARIABLES.test(name) && (isNamedHome || !STORAGE_VARIABLES.test(name)),
    );
    const env = { ...Object.fromEntries(inherited), ...model.env };
    const agents: RuntimeOptions["agents"] = {
      default: { policy: packageFile("demo/policy.yaml"), approvalTimeoutSeconds: APPROVAL_TIMEOUT_SECONDS },
      [CONSOLE_AGENT]: { isolation: "branch", approvalTimeoutSeconds: CONSOLE_TIMEOUT_SECONDS },
    };
    const demo = { workingDirectory, prompt: DEMO_PROMPT, agent: CONSOLE_AGENT, startedAt: new Date().toISOString() };
    return {
      settings: { ...loadSettings({ ...options, env, home, agents }, workingDirectory), demo },
      async announce(core: Core, url: string, token: string | undefined): Promise<string[]> {
        hasBox = core.sandbox.boxPrograms !== undefined;
        const isResumed = wasKept && (await hasUnfinishedRun(core));
        // Only now is it certain that no other demo is at work in the kept folder.
        if (wasKept && !isResumed) await layOutSample(workingDirectory);
        writeDemoPlaces(real.home, { folder, home });
        const isFound = !isNamedHome && !hasModelCredentials(real.model);
        return describeDemo({ url, token, home, workingDirectory, isFound, isResumed, hasBox });
      },
      async takeStock(core: Core): Promise<void> {
        keep = await hasUnfinishedRun(core);
        if (keep) note(describeKept());
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
