import fc from "fast-check";
import { expect, it } from "vitest";
import { RateLimit } from "./rate-limit.js";

/** The seconds to wait, or 0 if the request was let through. */
function attempt(limit: RateLimit, at: number): number {
  try {
    limit.spend("ana", at);
    return 0;
  } catch (error) {
    return error.details.retryAfterSeconds;
  }
}

it("lets through whoever waits as told, and never more than a burst and the steady rate", () => {
  const gaps = fc.array(fc.oneof(fc.constant(0), fc.nat(3000)), { minLength: 50, maxLength: 200 });
  const property = fc.property(fc.integer({ min: 1, max: 40 }), gaps, (perMinute, pauses) => {
    const limit = new RateLimit(perMinute);
    let at = 0;
    for (const [index, pause] of pauses.entries()) {
      at += pause;
      const wait = attempt(limit, at);
      if (index < perMinute) expect(wait).toBe(0);
      at += wait && wait * 1000 + 1;
      if (wait) expect(attempt(limit, at)).toBe(0);
      expect(index + 1).toBeLessThanOrEqual(perMinute + (at * perMinute) / 60_000 + 1e-6);
    }
  });
  fc.assert(property, { seed: 1 });
});

it("saves up no more than a minute's worth", () => {
  const limit = new RateLimit(2);
  attempt(limit, 0);
  expect([1, 2, 3].map(() => attempt(limit, 3_600_000))).toEqual([0, 0, 30]);
});
