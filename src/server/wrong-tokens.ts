import { isIPv6 } from "node:net";
import { LongreinError } from "../protocol/errors.js";
import type { Log } from "./log.js";
import { sign } from "./token.js";

export const WRONG_TOKENS_PER_MINUTE = 20;
const MAX_ADDRESSES = 10_000;

interface Tally {
  /** Their hashes. One token that is sent again and again is a client that was forgotten, and no guessing. */
  tried: Set<string>;
  until: number;
}

/** One machine may have a whole /64 to choose from. */
function networkOf(given: string): string {
  // A zone names an interface, whose name may hold a dot or a colon.
  const [address = ""] = given.split("%");
  if (!isIPv6(address) || address.includes(".")) return address.replace(/^::ffff:/, "");
  const [head = [], tail = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return `${groups.slice(0, 4).join(":")}::/64`;
}

/**
 * Counts each address's wrong tokens, a minute at a time. It is asked only about a token that has proved wrong, so a
 * stranger behind the same proxy locks nobody out.
 */
export class WrongTokens {
  readonly #counts = new Map<string, Tally>();

  constructor(private readonly log: Log | undefined) {}

  /** Throws once the address has sent too many. */
  count(token: string, address = "", at = performance.now()): void {
    const network = networkOf(address);
    const known = this.#counts.get(network);
    const tally = known && known.until > at ? known : this.#begin(network, at);
    const { tried } = tally;
    if (tried.size <= WRONG_TOKENS_PER_MINUTE) {
      if (tried.add(sign("tried", token).slice(0, 12)).size <= WRONG_TOKENS_PER_MINUTE) return;
      this.log?.warn({ address: network }, "too many wrong tokens");
    }
    const retryAfterSeconds = Math.ceil((tally.until - at) / 1000);
    const message = `This token is wrong, like ${WRONG_TOKENS_PER_MINUTE} others from this address within a minute. Mend it before you try again.`;
    throw new LongreinError("rate_limited", "too_many_wrong_tokens", message, { details: { retryAfterSeconds } });
  }

  #begin(network: string, at: number): Tally {
    const tally = { tried: new Set<string>(), until: at + 60_000 };
    this.#counts.delete(network);
    this.#counts.set(network, tally);
    const [oldest = ""] = this.#counts.keys();
    if (this.#counts.size > MAX_ADDRESSES) this.#counts.delete(oldest);
    return tally;
  }
}
