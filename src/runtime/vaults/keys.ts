import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LongreinError } from "../../protocol/errors.js";
import { VAULT_KEY_FILE } from "../../store/backup.js";
import type { Db } from "../../store/schema.js";
import { type CredentialRow, reseal, someSealed } from "../../store/vaults.js";
import { createOnce } from "../../util/create-once.js";
import { decodeText } from "../../util/text.js";
import type { Settings } from "../settings/types.js";
import { MIN_KEY_LENGTH } from "../settings/vault-keys.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const FIX = `Set LONGREIN_VAULT_KEY, in every process, to the key that it was stored with: a home keeps its own in ${VAULT_KEY_FILE}.`;

type Sealed = Pick<CredentialRow, "key_id" | "sealed">;

interface Key {
  /** Stored beside each secret. It tells nothing of the key. */
  id: string;
  bytes: Buffer;
}

function keyFrom(text: string): Key {
  const derive = (purpose: string, bytes: number): Buffer => Buffer.from(hkdfSync("sha256", text, "", purpose, bytes));
  return { id: derive("longrein vault key id", 8).toString("hex"), bytes: derive("longrein vault key", 32) };
}

/** Encrypts secrets with the first key of the settings, or else with the home's own. Any of them decrypts. */
export class VaultKeys {
  readonly #file: string;

  constructor(
    private readonly settings: Pick<Settings, "home" | "vaultKeys">,
    private readonly db: Db,
  ) {
    this.#file = join(settings.home, VAULT_KEY_FILE);
  }

  /** It opens only as that credential's, so a secret cannot be moved to another row. */
  async seal(credentialId: string, secret: string): Promise<Sealed> {
    const key = this.#keys()[0] ?? (await this.#makeKey());
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, key.bytes, nonce).setAAD(Buffer.from(credentialId));
    const text = Buffer.concat([cipher.update(secret), cipher.final()]);
    return { key_id: key.id, sealed: Buffer.concat([nonce, cipher.getAuthTag(), text]).toString("base64") };
  }

  /** Gives a function, since the keys are read once for any number of secrets. It throws for one that will not open. */
  opener(): (row: Sealed & { id: string }) => string {
    const keys = this.#keys();
    return ({ id, key_id, sealed }) => {
      const key = keys.find((each) => each.id === key_id);
      if (!key) {
        const message = `This process lacks the key to the credential ${id}. ${FIX}`;
        throw new LongreinError("invalid", "vault_key_missing", message);
      }
      const bytes = Buffer.from(sealed ?? "", "base64");
      try {
        const decipher = createDecipheriv(CIPHER, key.bytes, bytes.subarray(0, NONCE_BYTES), {
          authTagLength: TAG_BYTES,
        });
        decipher.setAAD(Buffer.from(id)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
        return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
      } catch {
        const message = `The credential ${id} was changed in the database. Give it its secret again.`;
        throw new LongreinError("invalid", "credential_damaged", message);
      }
    };
  }

  /** Moves every secret from the earlier keys to the first, after which those can be dropped. */
  async retireOldKeys(onFault: (error: unknown) => void): Promise<void> {
    const [first, ...others] = this.#keys().map(({ id }) => id);
    const old = others.filter((id) => id !== first);
    const open = this.opener();
    const damaged = new Set<string>();
    while (old.length > 0) {
      const rows = (await someSealed(this.db, old, damaged.size + 200)).filter(({ id }) => !damaged.has(id));
      if (rows.length === 0) return;
      for (const row of rows) {
        try {
          await reseal(this.db, row, await this.seal(row.id, open(row)));
        } catch (error) {
          damaged.add(row.id);
          onFault(error);
        }
      }
    }
  }

  /** The file is read each time, since another process of the home may make it. */
  #keys(): Key[] {
    const own = existsSync(this.#file) ? [decodeText(readFileSync(this.#file)).trim()] : [];
    if (own.every(({ length }) => length >= MIN_KEY_LENGTH)) return [...this.settings.vaultKeys, ...own].map(keyFrom);
    const message = `${this.#file} holds no key of at least ${MIN_KEY_LENGTH} characters. Put your copy of it back.`;
    throw new LongreinError("invalid", "vault_key_missing", message);
  }

  async #makeKey(): Promise<Key> {
    // A second key would leave each server unable to read what the other had stored.
    const isFirst = (await someSealed(this.db, undefined, 1)).length === 0;
    if (isFirst) await createOnce(this.#file, `${randomBytes(32).toString("base64url")}\n`);
    const [key] = this.#keys();
    if (key) return key;
    throw new LongreinError("conflict", "vault_key_missing", `The vault holds a secret whose key is not here. ${FIX}`);
  }
}
