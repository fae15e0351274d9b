import type { LongreinApi } from "../protocol/api.js";
import { LongreinError } from "../protocol/errors.js";
import { ADMIN } from "../runtime/actor.js";
import type { Core } from "../runtime/core.js";
import { openCore } from "../runtime/open-core.js";
import { hasModelCredentials, loadSettings } from "../runtime/settings/index.js";

/** Calls that overlap and have the same settings share a runtime, and so its limit on engines. */
const inUse = new Map<string, { core: Promise<Core>; users: number }>();

/** Lends `use` a runtime inside this process. The last to finish closes it, so that the process can exit. */
export async function withEmbeddedRuntime<T>(defaultRoot: string, use: (api: LongreinApi) => Promise<T>): Promise<T> {
  const settings = loadSettings({}, defaultRoot);
  if (!hasModelCredentials(settings.model)) {
    const message = "No model is set up. Set ANTHROPIC_API_KEY, or pass the `client` of a server that has one.";
    throw new LongreinError("invalid", "model_missing", message);
  }
  const key = JSON.stringify([settings.workspacesRoot, settings.home, settings.env]);
  const shared = inUse.get(key) ?? { core: openCore(settings, { longLived: false }), users: 0 };
  inUse.set(key, shared);
  if (shared.users++ === 0) for (const warning of settings.warnings) process.emitWarning(warning, "Longrein");
  try {
    return await use((await shared.core).as(ADMIN));
  } finally {
    if (--shared.users === 0) {
      inUse.delete(key);
      await (await shared.core).close();
    }
  }
}
