import { type AutomationFields, automationNameSchema } from "../../protocol/automations.js";
import { faultAt, type SettingsReader } from "../../runtime/settings/source.js";
import { faultIn, secretFault, secretVariableOf } from "./definition.js";

export interface FileAutomation {
  fields: AutomationFields;
  secret: string | undefined;
}

declare module "../../runtime/settings/types.js" {
  interface ExtensionSettings {
    automations: ReadonlyMap<string, FileAutomation>;
  }
}

function isOnForge(repository: string, forges: readonly { url: string }[]): boolean {
  const hostOf = (url: string): string => new URL(url).host.replace(/^api\./, "");
  const isRepository = new URL(repository).pathname.split("/").filter(Boolean).length > 1;
  return isRepository && forges.some(({ url }) => hostOf(url) === hostOf(repository));
}

export function readAutomations({ sources, text }: SettingsReader): Map<string, FileAutomation> {
  const source = sources.findLast(({ config }) => config.automations);
  if (!source?.config.automations) return new Map();
  const forges = sources.findLast(({ config }) => config.forges)?.config.forges ?? [];

  const read = ([name, fields]: [string, AutomationFields]): [string, FileAutomation] => {
    const refuse = (path: readonly string[], message: string): never => {
      throw faultAt(source, ["automations", name, ...path], message);
    };
    const { on } = fields;
    const fault = faultIn(fields);
    const misnamed = automationNameSchema.safeParse(name).error?.issues[0];
    if (misnamed) refuse([], `its name ${misnamed.message}`);
    if (fault) refuse(fault.path, fault.message);
    if (on.forge && !isOnForge(on.forge, forges))
      refuse(
        ["on", "forge"],
        "this is no repository on a forge of the settings. Add its {kind, url, tokenEnv} to forges.",
      );
    if (on.cron) return [name, { fields, secret: undefined }];
    const { path, variable } = secretVariableOf(on);
    const secret = variable && text(variable)?.trim();
    const wrong = variable ? secretFault(variable, secret) : "name the variable that holds the signing secret.";
    return wrong ? refuse(path, wrong) : [name, { fields, secret }];
  };
  return new Map(Object.entries(source.config.automations).map(read));
}
