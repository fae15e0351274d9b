import { cpSync, lstatSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { hasModelCredentials, loadSettings, type RuntimeOptions, type Settings } from "../../runtime/settings/index.js";
import { startScriptedModel } from "../../testing/scripted-model.js";
import { packageFile } from "../package.js";
import { describeDemo } from "./guide.js";
import { demoPointer, readDemoPlaces, writeDemoPlaces } from "./places.js";
import { DEMO_PROMPT, demoScript, OUTSIDE_FILE } from "./script.js";

const FOLDER_PREFIX = "longrein-demo-";
const MODEL_VARIABLES = /^(ANTHROPIC_|CLAUDE_CODE_USE_)/;
const STORAGE_VARIABLES = /^LONGREIN_(DATABASE_URL|CHECKPOINTS_PATH)$/;
/** Someone who follows the run with curl alone should still see it end. */
const APPROVAL_TIMEOUT_SECONDS = 120;

export interface Demo {
  settings: Settings;
  /** Lets other commands find the demo, and returns what to tell the person. */
  announce(url: string, token: string | undefined): string[];
  close(): Promise<void>;
}

/**
 * Starts the scripted model, and copies the sample. The demo gets a home of its own, which goes when it stops, unless
 * LONGREIN_HOME names one: then its threads are kept, and so is the folder that they work in.
 */
export async function startDemo(options: RuntimeOptions, real: Settings): Promise<Demo> {
  const keepsHome = Boolean(real.env.LONGREIN_HOME?.trim());
  const namedRoot = real.env.WORKSPACES_ROOT?.trim() ? real.workspacesRoot : undefined;
  const parent = namedRoot ?? realpathSync(tmpdir());
  const kept = keepsHome ? keptFolder(real.home, parent) : undefined;
  const folder = kept ?? mkdtempSync(join(parent, FOLDER_PREFIX));
  const home = keepsHome ? real.home : mkdtempSync(join(tmpdir(), `${FOLDER_PREFIX}home-`));
  const workingDirectory = join(folder, "shop");
  const copySample = (): void => cpSync(packageFile("demo/sample"), workingDirectory, { recursive: true });
  if (!kept) copySample();
  writeFileSync(join(workingDirectory, OUTSIDE_FILE), "No agent in the shop may read this.\n");

  const model = await startScriptedModel(demoScript);
  async function close(): Promise<void> {
    await model.close();
    if (keepsHome) return;
    if (readDemoPlaces(real.home)?.home === home) rmSync(demoPointer(real.home), { force: true });
    for (const path of [folder, home]) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  }

  try {
    const inherited = Object.entries(real.env).filter(
      ([name]) => !MODEL_VARIABLES.test(name) && (keepsHome || !STORAGE_VARIABLES.test(name)),
    );
    const agent = { policy: packageFile("demo/policy.yaml"), approvalTimeoutSeconds: APPROVAL_TIMEOUT_SECONDS };
    const env = { ...Object.fromEntries(inherited), ...model.env };
    const settings = loadSettings({ ...options, env, home, agents: { default: agent } }, workingDirectory);
    return {
      settings: { ...settings, demo: { workingDirectory, prompt: DEMO_PROMPT } },
      announce(url: string, token: string | undefined): string[] {
        // Only now is it certain that no other demo is at work in the kept folder.
        if (kept) copySample();
        writeDemoPlaces(real.home, { folder, home });
        return describeDemo({
          url,
          token,
          home,
          workingDirectory,
          isFound: !keepsHome && !hasModelCredentials(real.model),
        });
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The folder of an earlier demo on this home, if it is still there and still ours. */
function keptFolder(home: string, parent: string): string | undefined {
  const folder = readDemoPlaces(home)?.folder;
  if (!folder || dirname(folder) !== parent || !basename(folder).startsWith(FOLDER_PREFIX)) return undefined;
  const stats = lstatSync(join(folder, "shop"), { throwIfNoEntry: false });
  return stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid) ? folder : undefined;
}
