import { z } from "zod";
import type { Egress } from "../../../../box/egress/egress.js";
import { isPartOf } from "../../../../box/egress/repositories.js";
import { isLoopbackHost, type PolicyContext, stepsOfPush } from "../../../../policy/index.js";
import type { EventPayload, Push, ToolInput } from "../../../../protocol/events.js";
import type { Wait } from "../../../../store/waits.js";
import { shellWord } from "../../../../util/text.js";
import type { Call } from "../../recap.js";
import { foreseePushes } from "./foresee.js";

const FORESEE_TIMEOUT_MS = 10_000;

const writeSchema = z.object({
  method: z.literal("POST"),
  url: z.url(),
  refs: z.array(z.string()),
  deletes: z.array(z.string()).optional(),
});

/** As much of a thread's box as pushes need. */
export interface PushBox {
  egress: Egress;
  exec(script: string, options: { cwd: string; signal: AbortSignal }): Promise<{ output: string }>;
}

/** What an approval says about a call's pushes. */
export type ShownPushes = Pick<EventPayload<"approval.requested">, "pushes" | "gitCredentialFor">;

export interface Grant extends ShownPushes {
  /** Undefined when a rule let the call run. */
  approver: string | undefined;
  /** Undefined also where an earlier answer was remembered. */
  wait: Wait | undefined;
  /** An admin has lent the operator's git credential helper for `gitCredentialFor`. */
  lent: boolean;
}

/** A password must not cross a network in the clear. */
function mayBeLentTo(remote: string): boolean {
  const { protocol, hostname } = new URL(remote);
  return protocol === "https:" || isLoopbackHost(hostname);
}

/** Carries the verdict on a `git push` to the wire, for as long as its call runs. */
export class PushGrants {
  readonly #running = new Map<Call, { grant: Grant; takeBack?: () => void }>();

  constructor(
    private readonly box: () => Promise<PushBox | undefined>,
    private readonly over: AbortSignal,
  ) {
    over.addEventListener("abort", () => {
      for (const call of this.#running.keys()) this.#end(call);
    });
  }

  /** Empty for a call that does not push, and where commands have no box. */
  async foresee(tool: string, input: ToolInput, place: PolicyContext, stop: AbortSignal): Promise<ShownPushes> {
    const steps = stepsOfPush({ tool, input }, place);
    const box = steps.length > 0 ? await this.box() : undefined;
    if (!box) return {};
    const signal = AbortSignal.any([stop, AbortSignal.timeout(FORESEE_TIMEOUT_MS)]);
    const pushes = await foreseePushes(steps, (folder) => async (script) => {
      const line = `cd ${shellWord(folder)} 2>/dev/null && ${script}`;
      return (await box.exec(line, { cwd: place.workspace, signal })).output;
    });
    if (pushes.length === 0) return {};
    const remotes = [...new Set(pushes.map(({ remote }) => remote))];
    const lacking = remotes.filter((remote) => !box.egress.hasCredentialFor(remote) && mayBeLentTo(remote));
    return { pushes, gitCredentialFor: lacking.length > 0 ? lacking : undefined };
  }

  /** Called just before a command starts. */
  async begin(call: Call, grant: Grant): Promise<void> {
    this.#freshStart();
    if (!grant.pushes) return;
    const lent = lentPushes(grant);
    const box = lent.length > 0 ? await this.box() : undefined;
    this.over.throwIfAborted();
    if (!call.outcome) this.#running.set(call, { grant, takeBack: box?.egress.lendGitHelper(lent) });
  }

  ended(call: Call): void {
    this.#end(call);
  }

  /** The grant of a running call that this `CredentialedWrite` is part of. */
  covering(input: ToolInput): Grant | undefined {
    const { data: write } = writeSchema.safeParse(input);
    const grants = [...this.#running].filter(([call]) => !call.outcome).map(([, { grant }]) => grant);
    return write && grants.find(({ pushes }) => pushes?.some((push) => isPartOf(push, write)));
  }

  #end(call: Call): void {
    this.#running.get(call)?.takeBack?.();
    this.#running.delete(call);
  }

  #freshStart(): void {
    // A box that cannot be had is the command's to report.
    this.box().then(
      (box) => box?.egress.commandEnded(),
      () => {},
    );
  }
}

function lentPushes({ lent, pushes = [], gitCredentialFor = [] }: Grant): Push[] {
  return lent ? pushes.filter(({ remote }) => gitCredentialFor.includes(remote)) : [];
}

/** Commands keep to the box's own loopback, so a forge on the host's, which no setting lists, needs this to be reached. */
export function withWayToRemote(input: ToolInput, grant: Grant): ToolInput {
  if (!lentPushes(grant).some(({ remote }) => isLoopbackHost(new URL(remote).hostname))) return input;
  return { ...input, command: `export NO_PROXY= no_proxy=\n${String(input.command)}` };
}

/** For the model, which would otherwise see only git's failure to sign in. */
export function noteOnCredential({ lent, gitCredentialFor }: Grant): string | undefined {
  if (lent || !gitCredentialFor) return undefined;
  return `No credential is set for ${gitCredentialFor.join(", ")}. If the push needs one, the operator can add it under the environment's credentials, or an admin can approve the push with the operator's git credential.`;
}
