import { z } from "zod";
import { LongreinError } from "../../protocol/errors.js";
import { invalidRequest } from "../../protocol/parse.js";
import type { Repository } from "../repositories.js";
import type { ForgeContext } from "./publish.js";
import { findUnmerged } from "./records.js";

/** GitHub's form has its JSON in a field by default. */
function payloadOf(body: Buffer): unknown {
  const text = body.toString();
  try {
    return JSON.parse(text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text);
  } catch {
    throw new LongreinError(
      "invalid",
      "invalid_json",
      "The delivery is not JSON. Have the forge send application/json.",
    );
  }
}

export function repositoryAt({ forges, store }: ForgeContext, address: string): Repository {
  const { forge, path, tracker } = forges.holding(address);
  const { verify, pathIn, read, ...calls } = tracker;
  return {
    ...calls,
    url: `${forge.url}/${path}`,
    eventsIn(delivery, secret) {
      verify(delivery, secret);
      const payload = payloadOf(delivery.body);
      // An organisation's webhook tells of all its repositories.
      if (pathIn.safeParse(payload).data?.toLowerCase() !== path.toLowerCase()) return [];
      try {
        return read(delivery.headers, payload);
      } catch (error) {
        throw error instanceof z.ZodError ? invalidRequest(error) : error;
      }
    },
    findPullRequest: (by) => findUnmerged(store.db, forge.url, path, by),
  };
}
