import { USUAL_WEBHOOK_EVENTS } from "../../protocol/webhooks.js";
import { faultAt, type SettingsReader } from "../../runtime/settings/source.js";

export interface Webhook {
  url: string;
  secret: string;
  events: readonly string[];
}

declare module "../../runtime/settings/types.js" {
  interface ExtensionSettings {
    webhooks: readonly Webhook[];
  }
}

export function readWebhooks({ sources, text }: SettingsReader): Webhook[] {
  const source = sources.findLast(({ config }) => config.webhooks);
  if (!source?.config.webhooks) return [];
  return source.config.webhooks.map(({ url, secretEnv, events }, index, all) => {
    const { username, password } = new URL(url);
    const fault = (message: string): Error => faultAt(source, ["webhooks", index, "url"], message);
    if (username || password)
      throw fault("a user or password in the address cannot be sent. Check the signature instead.");
    // A stored delivery finds its secret by its address.
    if (all.some((other) => other.url === url && other.secretEnv !== secretEnv))
      throw fault("this address is listed with two secrets. Give it one.");
    const secret = text(secretEnv);
    if (secret) return { url, secret, events: events ?? USUAL_WEBHOOK_EVENTS };
    throw faultAt(source, ["webhooks", index, "secretEnv"], `${secretEnv} is not set. Set it to the signing secret.`);
  });
}
