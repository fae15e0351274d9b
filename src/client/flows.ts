import type { Http } from "./http.js";

export type FlowsClient = object;

export function flowsClient(_http: Http): FlowsClient {
  return {};
}
