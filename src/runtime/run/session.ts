import { createHash } from "node:crypto";
import type { SavedSession } from "../../engine/engine.js";
import { entriesForEngine, type Prefix, prefixEntry, prefixIn } from "../../engine/prefix.js";
import { closingEntries, hasMessages } from "../../engine/transcript.js";
import type { SessionStoreEntry } from "../../sdk/index.js";
import { Transcripts, transcriptKey } from "../../store/transcripts.js";
import type { Plan } from "../plan/types.js";
import { ENGINE_VERSION, VERSION } from "../version.js";
import type { Job } from "./job.js";

const CHOOSES_MODEL = /^(ANTHROPIC_DEFAULT_\w+_MODEL|CLAUDE_CODE_EFFORT_LEVEL)$/;

/** What a new engine starts from. */
export interface Footing {
  /** Undefined for a new conversation. */
  session: SavedSession | undefined;
  prefix: Prefix;
  /** What the stored transcript must gain before the engine adds to it. */
  additions: SessionStoreEntry[];
}

/** It covers all that decides the tools and the system prompt, and nothing that differs by process or machine. */
export function prefixKeyOf({ context }: Job, { spec, tools }: Plan): string {
  const { model, effort, systemPrompt, mcpServers, trusted, box, sandbox, cloudEnv } = spec;
  const choices = Object.entries(context.settings.env).filter(([name]) => CHOOSES_MODEL.test(name));
  const parts = [
    [VERSION, ENGINE_VERSION, model, choices.sort(), ...(effort ? [effort] : [])],
    [systemPrompt.text, systemPrompt.ownEnd, systemPrompt.alone],
    [spec.tools, tools.map(({ definition }) => definition), Object.keys(mcpServers)],
    [trusted, box, sandbox, cloudEnv].map(Boolean),
  ];
  return createHash("sha256").update(JSON.stringify(parts)).digest("base64url");
}

/** The thread's conversation, with the prefix that it has had so far unless the plan no longer fits that. */
export async function footingOf(job: Job, plan: Plan): Promise<Footing> {
  const { id: threadId, session_id: id } = job.thread;
  const fresh = { key: prefixKeyOf(job, plan), topics: plan.spec.systemPrompt.topics };
  const stored = id === null ? null : await new Transcripts(job.context.store.db).load(transcriptKey(threadId, id));
  if (id === null || !stored || !hasMessages(stored))
    return { session: undefined, prefix: fresh, additions: [prefixEntry(fresh)] };
  const earlier = prefixIn(stored);
  const prefix = earlier?.key === fresh.key ? earlier : fresh;
  const additions = [
    ...(prefix === fresh ? [prefixEntry(fresh)] : []),
    ...closingEntries(stored, { sessionId: id, cwd: job.folder }),
  ];
  return { session: { id, entries: entriesForEngine([...stored, ...additions]) }, prefix, additions };
}
