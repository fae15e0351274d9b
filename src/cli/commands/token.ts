import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { codeOf } from "../../protocol/errors.js";
import type { Token, TokensApi } from "../../protocol/tokens.js";
import { note, print, printJson } from "../terminal/output.js";
import { visible } from "../terminal/text.js";

interface CommonOptions {
  config?: string;
  json?: boolean;
  tenant?: string;
}

interface CreateOptions extends CommonOptions {
  scope?: string[];
  agent?: string[];
  workspace?: string[];
  expiresAt?: string;
}

export function registerToken(program: Command): void {
  const token = program.command("token").description("make, list and revoke named tokens");
  const add = (name: string, description: string): Command =>
    token
      .command(name)
      .description(description)
      .option("--config <file>", "the settings file")
      .option("--tenant <name>", "whose token it is; a tenant exists from its first")
      .option("--json", "write one JSON object per token");

  add("create", "make a token and print its secret, once")
    .argument("<name>", "who holds it; the audit trail shows this name")
    .usage("<name> [options]")
    .option("--scope <scopes...>", "any of read, run, approve and admin (default: read)")
    .option("--agent <names...>", "limit it to these agents")
    .option("--workspace <folders...>", "limit it to these folders and those under them")
    .option("--expires-at <time>", "when it stops working, such as 2030-01-31T12:00:00Z")
    .action(create);
  add("list", "list the tokens, without their secrets").action(list);
  add("revoke", "refuse a token from now on, and end its streams")
    .argument("<name>", "the token's name")
    .option("--stop-runs", "also cancel the runs and flows that it started; a terminal is asked")
    .action(revoke);
}

async function create(name: string, options: CreateOptions): Promise<void> {
  const [{ asAdmin }, { tokenRequestSchema }, { parseRequest }] = await Promise.all([
    import("../admin.js"),
    import("../../protocol/tokens.js"),
    import("../../protocol/parse.js"),
  ]);
  const request = parseRequest(tokenRequestSchema, {
    name,
    scopes: splitAtCommas(options.scope ?? ["read"]).map((scope) => scope.toLowerCase()),
    agents: options.agent && splitAtCommas(options.agent),
    // Like --cwd: from the current folder or, failing that, from the root.
    workspaces: options.workspace?.map((folder) => (!options.tenant && existsSync(folder) ? resolve(folder) : folder)),
    tenant: options.tenant,
    expiresAt: options.expiresAt,
  });
  await asAdmin(options.config, async ({ tokens }) => {
    const created = await tokens.create(request);
    if (options.json) return printJson(created);
    note(`Made ${describe(created)}\nKeep its secret now. It is not stored, and cannot be shown again.`);
    print(created.token);
  });
}

async function list(options: CommonOptions): Promise<void> {
  const [{ asAdmin }, { everyItem }] = await Promise.all([import("../admin.js"), import("../../util/pages.js")]);
  await asAdmin(options.config, async ({ tokens }) => {
    let count = 0;
    for await (const token of everyItem((page) => tokens.list({ ...page, tenant: options.tenant }))) {
      count++;
      if (options.json) printJson(token);
      else print(`${describe(token)}  made ${token.createdAt.slice(0, 10)} by ${token.createdBy}`);
    }
    if (count === 0) note('There are no named tokens. Make one with "longrein token create NAME --scope run".');
  });
}

async function revoke(name: string, options: CommonOptions & { stopRuns?: boolean }): Promise<void> {
  const { allOf, asAdmin } = await import("../admin.js");
  const { tenant, stopRuns, json } = options;
  await asAdmin(options.config, async ({ tokens }) => {
    // Read first, since only a token that exists says whose it is. No fault in this may keep it from being revoked.
    const going = await allOf((page) => tokens.runs(name, { ...page, tenant })).catch(() => []);
    const owner = going.length > 0 ? await tenantOf(tokens, name, tenant) : tenant;
    await tokens.revoke(name, { tenant, stopRuns });
    if (json) return printJson({ name, revoked: true });
    print(`Revoked ${name}.`);
    if (going.length === 0) return;
    const runs = going.length === 1 ? "1 run" : `${going.length} runs`;
    const stops = stopRuns || (await wantsToStop(runs));
    if (stops && !stopRuns) await tokens.revoke(name, { tenant: owner, stopRuns: true }).catch(unlessEnded);
    if (stops) print(`Stopped its ${runs}.`);
    else
      note(
        `It started ${runs} that will go on. To stop that, give this command again with --stop-runs${owner && !tenant ? ` --tenant ${owner}` : ""}.`,
      );
  });
}

/** The operator's own token comes before any tenant's of that name. */
async function tenantOf(tokens: TokensApi, name: string, tenant: string | undefined): Promise<string | undefined> {
  const { allOf } = await import("../admin.js");
  const named = (await allOf(tokens.list)).filter((each) => each.name.toLowerCase() === name.toLowerCase());
  return tenant ?? (named.length === 1 ? (named[0]?.tenant ?? undefined) : undefined);
}

/** Its runs may all have ended while the person thought it over. */
function unlessEnded(error: unknown): void {
  if (codeOf(error) !== "token_not_found") throw error;
}

async function wantsToStop(runs: string): Promise<boolean> {
  const { hasTerminal, Keyboard } = await import("../terminal/keyboard.js");
  const answer = hasTerminal() && (await new Keyboard().read(`It has ${runs} going. Stop that too? [y/N] `));
  return /^y(es)?$/i.test(String(answer).trim());
}

function splitAtCommas(values: readonly string[]): string[] {
  return values.flatMap((value) => value.match(/[^\s,]+/g) ?? []);
}

function describe({ name, scopes, agents, workspaces, tenant, expiresAt }: Token): string {
  const limits = [agents && `agents: ${agents.join(", ")}`, workspaces && `workspaces: ${workspaces.join(", ")}`];
  return visible(
    [
      name,
      tenant && `tenant: ${tenant}`,
      `scopes: ${scopes.join(", ")}`,
      ...limits,
      expiresAt && `expires: ${expiresAt}`,
    ]
      .filter(Boolean)
      .join("  "),
  );
}
