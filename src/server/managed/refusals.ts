import { LongreinError } from "../../protocol/errors.js";

const FEATURES: readonly [RegExp, string][] = [
  [/^\/v1\/memory_stores/, "memory stores"],
  [/^\/v1\/sessions\/[^/]+\/threads/, "a session's threads, which belong to multiagent"],
  [/^\/v1\/environments\/[^/]+\/work/, "the work queue of self-hosted environments"],
  [/\/mcp_oauth_validate$/, "mcp_oauth credentials"],
  [/^\/v1\/dreams/, "dreams"],
  [/^\/v1\/tunnels/, "tunnels"],
  [/^\/v1\/(messages|models|complete)/, "the Messages API. Give that a client of its own, with the usual base URL"],
];

/** For a part of the API that this door lacks. Nothing is dropped in silence. */
export function notSupported(feature: string): LongreinError {
  return new LongreinError("invalid", "not_supported", `Longrein does not support ${feature}.`);
}

export function refuseRoute(method: string, path: string): LongreinError {
  return notSupported(FEATURES.find(([paths]) => paths.test(path))?.[1] ?? `${method} ${path.slice(0, 200)}`);
}
