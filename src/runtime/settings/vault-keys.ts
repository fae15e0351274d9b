import { type Env, readText } from "./environment.js";
import { settingsError } from "./source.js";

export const MIN_KEY_LENGTH = 32;

export function readVaultKeys(env: Env): string[] {
  const keys =
    readText(env, "LONGREIN_VAULT_KEY")
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? [];
  if (keys.every(({ length }) => length >= MIN_KEY_LENGTH)) return keys;
  throw settingsError(
    `Each key in LONGREIN_VAULT_KEY must have at least ${MIN_KEY_LENGTH} characters. Make one with "openssl rand -base64 32".`,
  );
}
