import type { SoleCall, StoredRequest } from "../../store/records.js";

/** The part of a plan that the request alone decides. It cannot fail, so a run that has no plan can still be ended. */
export interface Brief {
  prompt: string;
  imageCount: number | undefined;
  isFromPerson: boolean;
  /** The engine began the turn itself, and `prompt` says why. */
  isReaction: boolean;
  /** The run makes this one call in the model's place, and ends with its result. */
  call: SoleCall | undefined;
  /** It only has the conversation summarised. */
  compacts: boolean;
  /** It is in plan mode until a person accepts its plan. */
  plansFirst: boolean;
  /** What its commands leave running ends with it. */
  endsBackground: boolean;
  /** No other process may take it up. */
  endsWithProcess: boolean;
}

export function briefOf({ prompt, imageCount, personId, mode, needs = {} }: StoredRequest): Brief {
  const { work, lasting } = needs;
  return {
    prompt,
    imageCount,
    isFromPerson: personId !== undefined,
    isReaction: work?.kind === "reaction",
    call: work?.kind === "call" ? work : undefined,
    compacts: work?.kind === "compact",
    plansFirst: mode === "plan",
    endsBackground: lasting === "run",
    endsWithProcess: lasting === "process",
  };
}
