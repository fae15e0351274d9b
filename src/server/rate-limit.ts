import { LongreinError } from "../protocol/errors.js";

/** Lets each caller spend a minute's requests at once, and gives them back evenly. */
export class RateLimit {
  /** One entry for each token's name. */
  private readonly allowances = new Map<string, { left: number; at: number }>();

  constructor(private readonly perMinute: number) {}

  /** Counts one request, or refuses it. A refused request costs nothing. */
  spend(caller: string, at = performance.now()): void {
    const { perMinute } = this;
    const last = this.allowances.get(caller) ?? { left: perMinute, at };
    const left = Math.min(perMinute, last.left + ((at - last.at) * perMinute) / 60_000);
    if (left >= 1) {
      this.allowances.set(caller, { left: left - 1, at });
      return;
    }
    const retryAfterSeconds = Math.ceil(((1 - left) * 60) / perMinute);
    const message = `The token "${caller}" is over ${perMinute} requests a minute (limits.requestsPerMinute). Try again in ${retryAfterSeconds} s.`;
    throw new LongreinError("rate_limited", "too_many_requests", message, { details: { retryAfterSeconds } });
  }
}
