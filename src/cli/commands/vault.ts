import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import type { CredentialUse, Vault, VaultCredential, VaultsApi } from "../../protocol/vaults.js";
import { decodeText } from "../../util/text.js";
import { usageError } from "../exit.js";
import { note, print, printJson } from "../terminal/output.js";
import { visible } from "../terminal/text.js";

interface Options {
  config?: string;
  json?: boolean;
}

interface AddOptions extends Options {
  mcp?: string;
  header?: string;
  url?: string;
  username?: string;
  variable?: string;
  host?: string[];
}

export function registerVault(program: Command): void {
  const vault = program.command("vault").description("keep secrets that agents can use and never read");
  const add = (name: string, description: string): Command =>
    vault
      .command(name)
      .description(description)
      .option("--config <file>", "the settings file")
      .option("--json", "write one JSON object per line");

  add("create", "make a vault and print its id")
    .argument("[name]", "what to call it")
    .option("--user <id>", "have it serve every thread of this user")
    .action(create);
  add("list", "list the vaults, or one's credentials").argument("[vault]", "a vault's id").action(list);
  add("add", "store the secret that is piped to it")
    .argument("<vault>", "the vault's id")
    .option("--mcp <url>", "for this MCP server")
    .option("--header <name>", "with --mcp: the header that holds it (default: Authorization, as Bearer)")
    .option("--url <url>", "for commands' requests under this address, such as a repository's")
    .option("--username <name>", "with --url: the name that git sends with it")
    .option("--variable <name>", "for this variable, whose stand-in is swapped on the way to --host")
    .option("--host <hosts...>", "with --variable: where the secret may go")
    .action(addCredential);
  add("replace", "give a credential the secret that is piped to it")
    .argument("<vault>", "the vault's id")
    .argument("<credential>", "the credential's id")
    .action(replace);
  add("delete", "delete a vault, or one credential")
    .argument("<vault>", "the vault's id")
    .argument("[credential]", "the credential's id")
    .action(remove);
}

async function withVaults<T>({ config }: Options, use: (vaults: VaultsApi) => Promise<T>): Promise<T> {
  return (await import("../connect.js")).withRecords(config, ({ api }) => use(api.vaults));
}

/** Never an argument, which any user of the machine can read, nor typed, which the terminal would show. */
async function readSecret(): Promise<string> {
  if (process.stdin.isTTY) throw usageError("Pipe the secret in: printenv TOKEN | longrein vault …");
  return decodeText(await buffer(process.stdin));
}

function report(item: Vault | VaultCredential, { json }: Options): void {
  const facts =
    "credentialId" in item
      ? [
          item.credentialId,
          item.type,
          item.type === "variable" ? `${item.name} for ${item.hosts.join(", ")}` : item.url,
        ]
      : [item.vaultId, item.userId && `user: ${item.userId}`];
  if (json) printJson(item);
  else print(visible([...facts, item.displayName].filter(Boolean).join("  ")));
}

function purposeOf({ mcp, header, url, username, variable, host }: AddOptions): CredentialUse {
  const uses: CredentialUse[] = [
    ...(mcp || header ? [{ type: "mcp" as const, url: mcp ?? "", header }] : []),
    ...(url || username ? [{ type: "http" as const, url: url ?? "", username }] : []),
    ...(variable || host ? [{ type: "variable" as const, name: variable ?? "", hosts: host ?? [] }] : []),
  ];
  const [use] = uses;
  if (use && uses.length === 1) return use;
  throw usageError("Say what the secret is for, with one of --mcp, --url and --variable.");
}

async function create(displayName: string | undefined, options: Options & { user?: string }): Promise<void> {
  const made = await withVaults(options, (vaults) => vaults.create({ displayName, userId: options.user }));
  if (options.json) printJson(made);
  else print(made.vaultId);
}

async function list(vaultId: string | undefined, options: Options): Promise<void> {
  const { everyItem } = await import("../../util/pages.js");
  await withVaults(options, async (vaults) => {
    const items = everyItem<Vault | VaultCredential>((page) =>
      vaultId === undefined ? vaults.list(page) : vaults.credentials.list(vaultId, page),
    );
    let count = 0;
    for await (const item of items) {
      count++;
      report(item, options);
    }
    if (count === 0) note(`There is none yet. See "longrein vault ${vaultId ? "add" : "create"} --help".`);
  });
}

async function addCredential(vaultId: string, options: AddOptions): Promise<void> {
  const request = { ...purposeOf(options), secret: await readSecret() };
  report(await withVaults(options, ({ credentials }) => credentials.create(vaultId, request)), options);
}

async function replace(vaultId: string, credentialId: string, options: Options): Promise<void> {
  const secret = await readSecret();
  report(
    await withVaults(options, ({ credentials }) => credentials.update(vaultId, credentialId, { secret })),
    options,
  );
}

async function remove(vaultId: string, credentialId: string | undefined, options: Options): Promise<void> {
  await withVaults(options, (vaults) =>
    credentialId === undefined ? vaults.delete(vaultId) : vaults.credentials.delete(vaultId, credentialId),
  );
  if (options.json) printJson({ vaultId, credentialId, deleted: true });
  else print(`Deleted ${credentialId ?? vaultId}.`);
}
