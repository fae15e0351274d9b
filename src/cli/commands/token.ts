import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { Token } from "../../protocol/tokens.js";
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
    .action(revoke);
}

async function create(name: string, options: CreateOptions): Promise<void> {
  const [{ withTokens }, { tokenRequestSchema }, { parseRequest }] = await Promise.all([
    import("../tokens.js"),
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
  await withTokens(options.config, async (tokens) => {
    const created = await tokens.create(request);
    if (options.json) return printJson(created);
    note(`Made ${describe(created)}\nKeep its secret now. It is not stored, and cannot be shown again.`);
    print(created.token);
  });
}

async function list(options: CommonOptions): Promise<void> {
  const [{ withTokens }, { everyItem }] = await Promise.all([import("../tokens.js"), import("../../util/pages.js")]);
  await withTokens(options.config, async (tokens) => {
    let count = 0;
    for await (const token of everyItem((page) => tokens.list({ ...page, tenant: options.tenant }))) {
      count++;
      if (options.json) printJson(token);
      else print(`${describe(token)}  made ${token.createdAt.slice(0, 10)} by ${token.createdBy}`);
    }
    if (count === 0) note('There are no named tokens. Make one with "longrein token create NAME --scope run".');
  });
}

async function revoke(name: string, options: CommonOptions): Promise<void> {
  const { withTokens } = await import("../tokens.js");
  await withTokens(options.config, (tokens) => tokens.revoke(name, { tenant: options.tenant }));
  if (options.json) printJson({ name, revoked: true });
  else print(`Revoked ${name}.`);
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
