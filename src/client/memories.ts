import type { Http } from "./http.js";

export type MemoriesClient = object;

export function memoriesClient(_http: Http): MemoriesClient {
  return {};
}
