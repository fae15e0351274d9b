import { type Command, InvalidArgumentError, Option } from "commander";
import { LongreinError } from "../../protocol/errors.js";
import type { UsageQuery } from "../../protocol/overview.js";
import type { Tenant, TenantPatch } from "../../protocol/tenants.js";
import { note, print, printJson } from "../terminal/output.js";
import { visible } from "../terminal/text.js";

interface CommonOptions {
  config?: string;
  json?: boolean;
}
type DeleteOptions = CommonOptions & { yes?: boolean; tenant?: string };
type Amount = number | "default";

const admin = (): Promise<typeof import("../admin.js")> => import("../admin.js");

function amount(text: string): Amount {
  if (text.toLowerCase() === "default") return "default";
  if (text.trim() !== "" && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number, or "default" for what the settings give every tenant.');
}

function withCommon(command: Command): Command {
  return command.option("--config <file>", "the settings file").option("--json", "write one JSON object per line");
}

export function registerTenants(program: Command): void {
  const tenant = program.command("tenant").description("list, limit and delete tenants; a token makes one");
  withCommon(tenant.command("list")).description("list the tenants, with their limits and spending").action(list);
  withCommon(tenant.command("limit"))
    .description("change a tenant's limits; \"default\" goes back to the settings'")
    .argument("<name>")
    .option("--runs-at-once <count>", "how many of its runs may go at once", amount)
    .option("--queued-runs <count>", "how many may wait", amount)
    .option("--threads <count>", "how many threads it may have", amount)
    .option("--threads-per-minute <count>", "how many it may make in a minute", amount)
    .option("--daily-budget-usd <amount>", "what it may spend in a UTC day", amount)
    .option("--monthly-budget-usd <amount>", "what it may spend in a UTC month", amount)
    .option("--disk-mb <size>", "how much its files may take", amount)
    .action(limit);
  withCommon(tenant.command("delete"))
    .description("delete a tenant, with its tokens, threads and files")
    .argument("<name>")
    .option("--yes", "go ahead; it cannot be undone")
    .action(deleteTenant);

  const user = program.command("user").description("delete what is kept of a user");
  withCommon(user.command("delete"))
    .description("delete a user's threads, flow runs, memories and vaults")
    .argument("<id>", "the threads' userId")
    .option("--tenant <name>", "whose user it is (default: the operator's own)")
    .option("--yes", "go ahead; it cannot be undone")
    .action(deleteUser);

  withCommon(program.command("usage"))
    .description("show what runs have cost")
    .addOption(
      new Option("--by <group>", "what a line stands for")
        .choices(["day", "agent", "thread", "user", "tenant"])
        .default("day"),
    )
    .option("--from <day>", "the first day, such as 2030-01-01")
    .option("--to <day>", "the last day")
    .option("--tenant <name>", "only this tenant's")
    .option("--user <id>", "only this user's")
    .action(usage);
}

function show({ json }: CommonOptions, tenant: Tenant): void {
  if (json) return printJson(tenant);
  const { name, limits, spent, deleting } = tenant;
  const of = (cost: number, budget: number | null): string =>
    `$${cost.toFixed(2)}${budget === null ? "" : ` of $${budget}`}`;
  const facts = [
    `today: ${of(spent.todayUsd, limits.dailyBudgetUsd)}`,
    `this month: ${of(spent.thisMonthUsd, limits.monthlyBudgetUsd)}`,
    `runs at once: ${limits.runsAtOnce}`,
    `queued: up to ${limits.queuedRuns}`,
    `threads: up to ${limits.threads}`,
    ...(limits.diskMb === null ? [] : [`files: up to ${limits.diskMb} MB`]),
  ];
  print([name, ...(deleting ? ["partly deleted; delete it again to finish"] : facts)].join("  "));
}

async function list(options: CommonOptions): Promise<void> {
  const [{ asAdmin }, { everyItem }] = await Promise.all([admin(), import("../../util/pages.js")]);
  await asAdmin(options.config, async ({ tenants }) => {
    let count = 0;
    for await (const tenant of everyItem((page) => tenants.list(page))) {
      count++;
      show(options, tenant);
    }
    if (count === 0) note('There are no tenants. Make one with "longrein token create NAME --tenant TENANT".');
  });
}

async function limit(
  name: string,
  options: CommonOptions & { [Key in keyof TenantPatch["limits"]]?: Amount },
): Promise<void> {
  const { config, json, ...given } = options;
  const limits = Object.fromEntries(
    Object.entries(given).map(([key, value]) => [key, value === "default" ? null : value]),
  );
  await (await admin()).asAdmin(config, async ({ tenants }) => show({ json }, await tenants.update(name, { limits })));
}

function requireYes({ yes }: DeleteOptions, what: string): void {
  if (!yes)
    throw new LongreinError("invalid", "invalid_request", `This deletes ${what} for good. Add --yes to go ahead.`);
}

async function deleteTenant(name: string, options: DeleteOptions): Promise<void> {
  requireYes(options, "the tenant's tokens, threads and files");
  await (await admin()).asAdmin(options.config, ({ tenants }) => tenants.delete(name));
  if (options.json) printJson({ name, deleted: true });
  else print(`Deleted ${name}. Its audit records and usage figures stay.`);
}

async function deleteUser(userId: string, options: DeleteOptions): Promise<void> {
  requireYes(options, "the user's threads, memories and vaults");
  await (await admin()).asAdmin(options.config, ({ users }) => users.delete(userId, { tenant: options.tenant }));
  if (options.json) printJson({ userId, deleted: true });
  else print(`Deleted the data of ${visible(userId)}. The audit records stay.`);
}

async function usage(
  options: CommonOptions & Pick<UsageQuery, "from" | "to" | "tenant"> & { by: UsageQuery["groupBy"]; user?: string },
): Promise<void> {
  const { config, json, by: groupBy, user: userId, ...filter } = options;
  await (await admin()).asAdmin(config, async (api) => {
    const { items } = await api.usage({ ...filter, groupBy, userId });
    for (const row of items) {
      if (json) printJson(row);
      else print(`${visible(row.key || "(none)")}  $${row.costUsd.toFixed(4)}  runs: ${row.runs}`);
    }
    if (items.length === 0) note("No run fits.");
  });
}
