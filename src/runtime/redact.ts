import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { REDACTED } from "../protocol/definitions.js";
import { credentialsIn } from "./settings/custom-headers.js";
import type { Settings } from "./settings/types.js";

/** Shorter values are placeholders, and would match ordinary words. */
const MIN_SECRET_LENGTH = 12;

export { REDACTED };

/** Gives Longrein's own secrets. They are read at first use: a server makes its token after the runtime has opened. */
export function secretsOf({
  model,
  token,
  home,
  secrets: others,
  environments,
  vaultKeys,
}: Settings): () => readonly string[] {
  let secrets: string[] | undefined;
  const collect = (): string[] => {
    const tokenFile = join(home, "token");
    const cloud = Object.entries(model.cloudEnv ?? {}).filter(([name]) => /SECRET|TOKEN|KEY/.test(name));
    const credentials = [...environments.values()].flatMap((environment) => environment.credentials);
    return [
      model.apiKey,
      model.authToken,
      ...credentialsIn(model.headers),
      token,
      existsSync(tokenFile) ? readFileSync(tokenFile, "utf8").trim() : undefined,
      ...others,
      ...vaultKeys,
      ...credentials.map((credential) => ("token" in credential ? credential.token : undefined)),
      ...cloud.map(([, value]) => value),
    ].flatMap((secret) => (secret && secret.length >= MIN_SECRET_LENGTH ? [secret] : []));
  };
  return () => {
    secrets ??= collect();
    return secrets;
  };
}

/** Takes Longrein's own secrets out of JSON: an approved command can still print them from a file. */
export function redactor(settings: Settings, secrets = secretsOf(settings)): (json: string) => string {
  let escaped: string[] | undefined;
  return (json) => {
    escaped ??= secrets().map((secret) => JSON.stringify(secret).slice(1, -1));
    return escaped.reduce((text, secret) => text.replaceAll(secret, REDACTED), json);
  };
}

/** A copy of `value` without those secrets. */
export function redacted<T>({ redact }: { redact(json: string): string }, value: T): T {
  return JSON.parse(redact(JSON.stringify(value)));
}

/** The same for a thread's own secrets. Anyone may have chosen those, so only text is touched, and no part of the JSON. */
export function withoutSecrets<T>(secrets: readonly string[], value: T): T {
  if (secrets.length === 0) return value;
  const clean = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  return JSON.parse(JSON.stringify(value, (_key, each) => (typeof each === "string" ? clean(each) : each)));
}

/** The forms in which a secret may be written, the longest first. */
export function formsOf(secrets: readonly string[], minLength = MIN_SECRET_LENGTH): string[] {
  const forms = secrets
    .filter(({ length }) => length >= minLength)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret), btoa(secret)]);
  return [...new Set(forms)].sort((a, b) => b.length - a.length);
}
