import { createHash } from "node:crypto";
import type { ToolInput } from "../../protocol/events.js";
import { abortable } from "../../util/abort.js";
import type { AskGate, Permission } from "../permission.js";
import { Refusal } from "./refusal.js";

/** Long enough to outlast a package manager's retries. */
const DENIAL_HOLDS_MS = 90_000;
const MAX_OPEN_QUESTIONS = 32;
const MAX_KEPT_DENIALS = 1000;

interface SharedQuestion {
  answer: Promise<Permission>;
  waiters: number;
  withdraw: AbortController;
}

/** Puts what commands want to the gate, without burying a person in questions. */
export class Questions {
  readonly #approvedHosts = new Set<string>();
  readonly #openHosts = new Map<string, SharedQuestion>();
  readonly #denials = new Map<string, { denial: Permission; until: number }>();
  #open = 0;

  constructor(private readonly gate: AskGate) {}

  /** All who want a host wait on one question, which is withdrawn when the last of them has given up. */
  async aboutHost(host: string, signal: AbortSignal): Promise<Permission> {
    if (this.#approvedHosts.has(host)) return { allowed: true };
    const question = this.#openHosts.get(host) ?? this.#openHost(host);
    question.waiters++;
    try {
      const permission = await abortable(question.answer, signal);
      if (permission.allowed) this.#approvedHosts.add(host);
      return permission;
    } finally {
      if (--question.waiters === 0) {
        this.#openHosts.delete(host);
        if (signal.aborted) question.withdraw.abort();
      }
    }
  }

  /** An approval is for one request. */
  aboutWrite(input: ToolInput, signal: AbortSignal): Promise<Permission> {
    return this.#ask({ tool: "CredentialedWrite", input }, signal);
  }

  forgetDenials(): void {
    this.#denials.clear();
  }

  #openHost(host: string): SharedQuestion {
    const withdraw = new AbortController();
    const answer = this.#ask({ tool: "SandboxNetworkAccess", input: { host } }, withdraw.signal);
    const question = { answer, waiters: 0, withdraw };
    this.#openHosts.set(host, question);
    return question;
  }

  async #ask(call: Parameters<AskGate>[0], signal: AbortSignal): Promise<Permission> {
    // A push can name megabytes of refs.
    const key = createHash("sha256").update(JSON.stringify(call)).digest("base64");
    const earlier = this.#denials.get(key);
    if (earlier && earlier.until > Date.now()) return earlier.denial;
    if (this.#open >= MAX_OPEN_QUESTIONS) {
      throw new Refusal(`${MAX_OPEN_QUESTIONS} requests already wait for approval. Try again once they are answered.`);
    }
    this.#open++;
    const permission = await this.gate(call, signal).finally(() => this.#open--);
    if (this.#denials.size >= MAX_KEPT_DENIALS) this.#denials.clear();
    if (!permission.allowed && !signal.aborted) {
      this.#denials.set(key, { denial: permission, until: Date.now() + DENIAL_HOLDS_MS });
    }
    return permission;
  }
}
