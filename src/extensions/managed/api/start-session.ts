import { posix } from "node:path";
import type { BetaManagedAgentsSessionAgent } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { OWN_PATHS } from "../../../protocol/own-folder.js";
import { requireScope } from "../../../runtime/actor.js";
import { titleFrom } from "../../../runtime/dispatch/enqueue.js";
import { now } from "../../../store/schema.js";
import { hostOfUrl, isAllowedHost } from "../../../util/hosts.js";
import { changedSpec } from "../agent-spec.js";
import { noProgress } from "../events/progress.js";
import { invalid } from "../ids.js";
import { unpackSkill } from "../skill-archive.js";
import { insertSession, type Resource, type SessionSetup } from "../store/sessions.js";
import type { SessionRow } from "../store/tables.js";
import type { ToolSetup } from "../toolsets.js";
import { sessionNews } from "../webhooks.js";
import type { SessionCreate } from "../wire/sessions.js";
import { Agents } from "./agents.js";
import type { Caller } from "./caller.js";
import { Environments } from "./environments.js";
import { Resources } from "./resources.js";
import { Sending } from "./send.js";
import { Skills } from "./skills.js";

const SKILLS_FOLDER = posix.join(OWN_PATHS.workspace, ".claude/skills");

/** A thread's title is one short line. */
export function threadTitleOf(title: string | null | undefined): string | undefined {
  return titleFrom(title ?? "") || undefined;
}

/** The only hosts that a limited environment lets the agent's MCP servers be at. */
async function serverHostsOf(caller: Caller, environmentId: string): Promise<string[] | undefined> {
  const { config } = await new Environments(caller).get(environmentId);
  const networking = config.type === "cloud" ? config.networking : undefined;
  return networking?.type === "limited" && !networking.allow_mcp_servers ? networking.allowed_hosts : undefined;
}

export function checkServerHosts({ mcp_servers }: ToolSetup, hosts: readonly string[] | undefined): void {
  const names = hosts?.map((host) => host.replace(/:\d+$/, ""));
  const barred = names && mcp_servers.find(({ url }) => !isAllowedHost(hostOfUrl(url) ?? "", names));
  if (!barred) return;
  const message = `The environment does not let the agent reach its MCP server "${barred.name}". Set allow_mcp_servers, or add the host to allowed_hosts.`;
  throw invalid("mcp_server_blocked", message);
}

/** Copies each skill among the thread's files, where the runtime finds a workspace's skills, and pins its version. */
async function installSkills(
  caller: Caller,
  threadId: string,
  wanted: BetaManagedAgentsSessionAgent["skills"],
): Promise<BetaManagedAgentsSessionAgent["skills"]> {
  const installed = [];
  for (const skill of wanted) {
    const { id, name, zip } = await new Skills(caller).download(skill.skill_id, skill.version);
    for (const [path, bytes] of await unpackSkill(zip))
      await caller.core.threads.files.upload(threadId, posix.join(SKILLS_FOLDER, name, path), bytes);
    installed.push({ ...skill, version: id });
  }
  return installed;
}

async function mountResources(
  caller: Caller,
  threadId: string,
  given: SessionCreate["resources"],
): Promise<Resource[]> {
  const resources: Resource[] = [];
  for (const each of given ?? []) {
    resources.push(
      each.type === "file"
        ? await new Resources(caller).mountFile(threadId, resources, each)
        : await new Resources(caller).mountRepository(threadId, resources, each),
    );
  }
  return resources;
}

function firstRow(threadId: string, setup: SessionSetup, deploymentId: string | undefined): SessionRow {
  const at = now();
  return {
    thread_id: threadId,
    agent_version: setup.agent.version,
    deployment_id: deploymentId ?? null,
    setup: JSON.stringify(setup),
    status: "idle",
    next_run: 1,
    next_seq: 0,
    progress: JSON.stringify(noProgress(at)),
    owes_idle: 0,
    position: 0,
    mark: null,
    mark_until: null,
    created_at: at,
    updated_at: at,
    archived_at: null,
  };
}

/** Makes a thread with a folder of its own, furnishes it, and makes it a session. A failure leaves nothing. */
export async function startSession(caller: Caller, given: SessionCreate, deploymentId?: string): Promise<string> {
  const { core, context, actor } = caller;
  requireScope(actor, "run");
  const agents = new Agents(caller);
  const { agent: stored, isStored } = await agents.find(given.agent.id, given.agent.version);
  const changes = given.agent.type === "agent_with_overrides" ? given.agent : {};
  const changed = changedSpec(stored, changes);
  const spec = { ...changed, model: { ...changed.model, effort: changed.model.effort ?? stored.model.effort } };
  const overrides = await agents.changedFields(spec, changes);
  const serverHosts = await serverHostsOf(caller, given.environment_id);
  checkServerHosts(spec, serverHosts);

  const { threadId } = await core.threads.create({
    agent: stored.id,
    agentVersion: isStored ? stored.version : undefined,
    overrides: Object.keys(overrides).length > 0 ? overrides : undefined,
    environment: given.environment_id,
    vaults: given.vault_ids ?? undefined,
    title: threadTitleOf(given.title),
    metadata: given.metadata ?? undefined,
  });
  try {
    const { id, type, version, name, description, execution_identity } = stored;
    const skills = await installSkills(caller, threadId, spec.skills);
    const setup: SessionSetup = {
      agent: { id, type, version, name, description, execution_identity, multiagent: null, ...spec, skills },
      environmentId: given.environment_id,
      serverHosts,
      title: given.title ?? null,
      budget: given.budget ?? null,
      resources: await mountResources(caller, threadId, given.resources),
      vaultIds: given.vault_ids ?? [],
    };
    const row = firstRow(threadId, setup, deploymentId);
    const sendFirst = given.initial_events?.length
      ? await new Sending(caller, row).check(given.initial_events)
      : undefined;
    await insertSession(context.store.db, row);
    await caller.announce(sessionNews("session.created", threadId));
    await sendFirst?.();
  } catch (error) {
    await core.threads.delete(threadId).catch((fault: unknown) => context.onError(fault, {}));
    throw error;
  }
  return threadId;
}
