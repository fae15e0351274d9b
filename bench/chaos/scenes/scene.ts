import type { Conversation } from "../conversation.js";
import type { Sort } from "../jobs.js";
import type { Stage } from "../stage.js";

/** What a lane gives each scene. */
export interface Setting {
  stage: Stage;
  /** The lane's own. */
  workspace: string;
  newJob(sort: Sort): string;
}

/** One thread's story, which leads through some of the states. */
export type Scene = (setting: Setting) => Promise<Conversation | undefined>;
