import type { Policy, PolicyContext } from "../policy/index.js";
import type { AuditRecord } from "../protocol/audit.js";
import type { ToolInput } from "../protocol/events.js";
import type { Verdict } from "../protocol/tiers.js";
import type { Connection } from "./connect.js";
import { packageFile } from "./package.js";
import { everyItem } from "./pages.js";

export interface ReplayedCall
  extends Pick<AuditRecord, "at" | "runId" | "threadId" | "agent" | "workingDirectory" | "toolId" | "toolName"> {
  input: ToolInput;
  before: Verdict;
  after: Verdict;
}

/** Refusals that come from the run, before any policy is asked. */
const BEYOND_POLICY = new Set(["tool-not-offered", "answer-only"]);

/** Judges each recorded call once, where and how it ran. Nothing is run. */
export async function* replayCalls(
  { api, settings }: Connection,
  policy: Policy,
  filter: { agent?: string; thread?: string },
): AsyncGenerator<ReplayedCall> {
  const seen = new Set<string>();
  const records = everyItem((page) => api.audit.list({ ...page, threadId: filter.thread, order: "oldest" }));
  for await (const record of records) {
    const {
      at,
      runId,
      threadId,
      agent,
      workingDirectory,
      toolId,
      toolName,
      input,
      tier,
      rule = "",
      reason = "",
    } = record;
    const key = `${runId} ${toolId}`;
    if (!input || !tier || seen.has(key) || agent !== (filter.agent ?? agent)) continue;
    seen.add(key);
    if (BEYOND_POLICY.has(rule)) continue;
    const context: PolicyContext = {
      workspace: workingDirectory,
      sandbox: record.sandbox ?? false,
      cwd: record.cwd,
      home: settings.home,
      userHome: settings.env.HOME,
      readableFolders: [settings.skills.globalPath ?? packageFile("skills")],
      protectedFiles: settings.configFiles,
      allowedDomains: settings.sandbox.allowedDomains,
      ownServers: settings.agents.get(agent)?.ownServers,
    };
    const after = policy.judge({ tool: toolName, input }, context);
    yield {
      at,
      runId,
      threadId,
      agent,
      workingDirectory,
      toolId,
      toolName,
      input,
      before: { tier, rule, reason },
      after,
    };
  }
}
