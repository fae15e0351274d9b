// What `longrein automation` does.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type BranchOptions, isolationOf } from "../../cli/branch-options.js";
import { withRecords } from "../../cli/connect.js";
import { note, print, printJson, warn } from "../../cli/terminal/output.js";
import { printable } from "../../cli/terminal/text.js";
import type { LongreinApi } from "../../protocol/api.js";
import type {
  Automation,
  AutomationFields,
  AutomationsApi,
  Firing,
  SavedAutomation,
  Trigger,
} from "../../protocol/automations.js";
import { LongreinError } from "../../protocol/errors.js";
import { budgetInWords, fieldsOf, triggerInWords } from "../../util/automations.js";
import { everyItem } from "../../util/pages.js";

export interface Options {
  config?: string;
  json?: boolean;
  ignored?: boolean;
}

export interface FieldOptions
  extends Options,
    BranchOptions,
    Pick<Trigger, "cron" | "timezone" | "forge" | "label" | "mention" | "secretEnv">,
    Pick<AutomationFields, "prompt" | "flow" | "agent" | "unattended" | "overlap" | "maxBudgetUsd" | "dailyBudgetUsd"> {
  webhook?: boolean;
  input?: Record<string, string>;
  cwd?: string;
}

function automationsIn({ automations }: LongreinApi & { automations?: AutomationsApi }): AutomationsApi {
  if (automations) return automations;
  throw new LongreinError("conflict", "route_missing", "This build of Longrein has no automations.");
}

function using<T>({ config }: Options, use: (api: AutomationsApi) => Promise<T>, needsServer = false): Promise<T> {
  return withRecords(config, async ({ api, client }) => {
    const result = await use(automationsIn(api));
    if (needsServer && !client)
      warn('No server is running here, and only a server fires automations. Start "longrein serve".');
    return result;
  });
}

/** `over` wins wherever it says anything. */
function laidOver<T extends object>(under: T, over: Partial<T>): T {
  return { ...under, ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== undefined)) };
}

function triggerFrom(options: FieldOptions, before: Trigger): Trigger {
  const { cron, timezone, webhook, forge, label, mention, secretEnv } = options;
  const isOtherKind = (cron && !before.cron) || (webhook && !before.webhook) || (forge && !before.forge);
  const on = laidOver<Trigger>(isOtherKind ? {} : before, { cron, timezone, forge, label, mention });
  return webhook || on.webhook
    ? { ...on, webhook: laidOver(on.webhook ?? {}, { secretEnv }) }
    : laidOver(on, { secretEnv });
}

function fieldsFrom(options: FieldOptions, before: AutomationFields): AutomationFields {
  const { prompt, flow, input, cwd, agent, pullRequest, unattended, overlap, maxBudgetUsd, dailyBudgetUsd } = options;
  const work =
    (prompt ?? flow) === undefined ? {} : { prompt, flow, inputs: flow === before.flow ? before.inputs : undefined };
  return laidOver<AutomationFields>(
    { ...before, ...work },
    {
      ...{ agent, pullRequest, unattended, overlap, maxBudgetUsd, dailyBudgetUsd, ...isolationOf(options) },
      on: triggerFrom(options, before.on),
      inputs: input && { ...before.inputs, ...input },
      // From the current folder or, failing that, from the root.
      workingDirectory: cwd !== undefined && existsSync(cwd) ? resolve(cwd) : cwd,
    },
  );
}

function lineOf({ name, on, paused, nextTimes: [next], lastRun }: Automation): string {
  const facts = [
    name,
    triggerInWords(on),
    paused ? "paused" : next && `next ${next}`,
    lastRun && `last ${lastRun.status}`,
  ];
  return printable(facts.filter(Boolean).join("  "));
}

function firingLine({ firedAt, status, cause, by, threadId, pullRequestUrl, problem }: Firing): string {
  const facts = [
    firedAt,
    status.padEnd(9),
    by ? `${cause} by ${by}` : cause,
    threadId,
    pullRequestUrl,
    problem?.message,
  ];
  return printable(facts.filter(Boolean).join("  "));
}

function describe(automation: SavedAutomation, { json }: Options): void {
  if (json) return printJson(automation);
  const { workingDirectory, prompt, flow, paused, nextTimes, triggerPath, budget, secret } = automation;
  const rows = {
    folder: workingDirectory,
    prompt,
    flow,
    paused: paused?.message,
    next: nextTimes.join("  "),
    deliveries: triggerPath && `POST ${triggerPath}`,
    budget: budgetInWords(budget, (usd) => `$${usd.toFixed(2)}`),
    secret,
  };
  print(lineOf(automation));
  for (const [label, value] of Object.entries(rows)) if (value) print(printable(`  ${label.padEnd(11)}${value}`));
  if (secret) note("Keep the secret now. It cannot be shown again.");
}

export function list(options: Options): Promise<void> {
  return using(options, async (api) => {
    let count = 0;
    for await (const automation of everyItem((page) => api.list(page))) {
      count++;
      if (options.json) printJson(automation);
      else print(lineOf(automation));
    }
    if (count === 0) note('There are no automations. Add one to longrein.yaml, or use "longrein automation create".');
  });
}

export async function create(name: string, options: FieldOptions): Promise<void> {
  const fields = fieldsFrom(options, { on: {}, workingDirectory: resolve(".") });
  describe(await using(options, (api) => api.create({ name, ...fields }), true), options);
}

export async function update(name: string, options: FieldOptions): Promise<void> {
  const save = async (api: AutomationsApi): Promise<SavedAutomation> =>
    api.update(name, fieldsFrom(options, fieldsOf(await api.get(name))));
  describe(await using(options, save), options);
}

export async function show(name: string, options: Options): Promise<void> {
  describe(await using(options, (api) => api.get(name)), options);
}

export async function pause(name: string, options: Options): Promise<void> {
  describe(await using(options, (api) => api.pause(name)), options);
}

export async function resume(name: string, options: Options): Promise<void> {
  describe(await using(options, (api) => api.resume(name), true), options);
}

export async function remove(name: string, options: Options): Promise<void> {
  await using(options, (api) => api.delete(name));
  if (options.json) printJson({ name, deleted: true });
  else print(printable(`Deleted ${name}.`));
}

function showFiring(firing: Firing, { json }: Options): void {
  if (json) printJson(firing);
  else print(firingLine(firing));
}

export async function run(name: string, options: Options): Promise<void> {
  showFiring(await using(options, (api) => api.run(name), true), options);
}

export async function runs(name: string, options: Options): Promise<void> {
  const { items } = await using(options, (api) => api.runs(name, { only: options.ignored ? "ignored" : undefined }));
  for (const firing of items) showFiring(firing, options);
  if (items.length === 0) note("There are none.");
}
