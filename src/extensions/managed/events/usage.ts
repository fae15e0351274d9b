import type { BetaMonetaryAmount } from "@anthropic-ai/sdk/resources/beta/beta";
import type {
  BetaManagedAgentsSessionUsageSnapshot,
  BetaManagedAgentsSpanModelUsage,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { Usage } from "../../../protocol/events.js";
import type { Spent } from "../../../util/spent.js";

export function dollarsOf({ amount }: BetaMonetaryAmount): number {
  return Number(amount) / 100;
}

export function sessionUsage({ usage, costUsd }: Spent, activeMs: number): BetaManagedAgentsSessionUsageSnapshot {
  return {
    active_seconds: activeMs / 1000,
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_input_tokens: usage.cacheReadTokens,
    // The runtime counts the writes of both lifetimes together.
    cache_creation: { ephemeral_5m_input_tokens: usage.cacheWriteTokens, ephemeral_1h_input_tokens: 0 },
    list_cost: { amount: String(Math.round(costUsd * 100)), currency: "USD" },
  };
}

export function spanUsage(usage: Usage): BetaManagedAgentsSpanModelUsage {
  return {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_input_tokens: usage.cacheReadTokens,
    cache_creation_input_tokens: usage.cacheWriteTokens,
  };
}
