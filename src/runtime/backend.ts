import { openSqlite } from "../store/sqlite.js";
import type { Store } from "../store/store.js";
import type { Dispatcher } from "./dispatcher.js";
import { LocalDispatcher, type LocalDispatcherOptions } from "./local-dispatcher.js";
import type { Settings } from "./settings/types.js";

/** The database, and the way of sharing out work that goes with it. */
export async function openBackend(
  settings: Settings,
  options: Omit<LocalDispatcherOptions, "home">,
): Promise<{ store: Store; dispatcher: Dispatcher }> {
  const store = await openSqlite(settings.home);
  return { store, dispatcher: new LocalDispatcher(store, { ...options, home: settings.home }) };
}
