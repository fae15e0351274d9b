import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "./settings/types.js";

/** Shorter values are placeholders, and would match ordinary words. */
const MIN_SECRET_LENGTH = 12;

/** Takes Longrein's own secrets out of JSON: an approved command can still print them from a file. */
export function redactor({ model, token, home, webhooks }: Settings): (json: string) => string {
  let secrets: string[] | undefined;
  const collect = (): string[] => {
    const tokenFile = join(home, "token");
    const cloud = Object.entries(model.cloudEnv ?? {}).filter(([name]) => /SECRET|TOKEN|KEY/.test(name));
    return [
      model.apiKey,
      model.authToken,
      token,
      existsSync(tokenFile) ? readFileSync(tokenFile, "utf8").trim() : undefined,
      ...webhooks.map(({ secret }) => secret),
      ...cloud.map(([, value]) => value),
    ].flatMap((secret) => (secret && secret.length >= MIN_SECRET_LENGTH ? [JSON.stringify(secret).slice(1, -1)] : []));
  };
  return (json) => {
    // Not before first use: a server makes its token after the runtime has opened.
    secrets ??= collect();
    return secrets.reduce((text, secret) => text.replaceAll(secret, "[redacted]"), json);
  };
}
