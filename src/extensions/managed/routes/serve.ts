import type { Door } from "../../../server/door.js";
import { type ManagedCall, managedRoute, type RouteLine } from "../../../server/managed/route.js";
import type { ManagedApi } from "../api/index.js";

export type Serve = <Answer>(
  line: RouteLine,
  handle: (api: ManagedApi, call: ManagedCall) => Promise<Answer | Response>,
) => void;

/** The methods of `ManagedApi` answer in the stock client's types. */
export function serving(door: Door): Serve {
  return (line, handle) => managedRoute<unknown>(door, line, async (call) => handle(await call.api.managed(), call));
}
