import type { Db } from "../store/schema.js";
import type { ThreadPlace } from "../store/threads.js";

/** What has gone wrong with an automation, where no run's end tells of it. It holds no error's text. */
export interface Setback extends ThreadPlace {
  automation: string;
  automationId: string;
  /** Null for one of the settings file. */
  maker: string | null;
  /** Who set the firing off, if anyone did. */
  by?: string;
  code: string;
  hasPaused: boolean;
}

declare module "../runtime/core.js" {
  interface ExtensionApis {
    /** For no door. Call it in the transaction that records the setback. */
    tellOfSetback?(trx: Db, firingId: string, setback: Setback): Promise<void>;
  }
}
