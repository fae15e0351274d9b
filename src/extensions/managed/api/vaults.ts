import type {
  BetaManagedAgentsCredential,
  BetaManagedAgentsDeletedCredential,
} from "@anthropic-ai/sdk/resources/beta/vaults/credentials";
import type {
  BetaManagedAgentsDeletedVault,
  BetaManagedAgentsVault,
} from "@anthropic-ai/sdk/resources/beta/vaults/vaults";
import type { Page } from "../../../protocol/paging.js";
import type { Vault, VaultCredential, VaultsApi } from "../../../protocol/vaults.js";
import { invalid } from "../ids.js";
import { patched } from "../wire/common.js";
import type { CredentialCreate, CredentialUpdate, Networking, VaultCreate, VaultUpdate } from "../wire/vaults.js";
import type { Caller } from "./caller.js";
import { runtimePage } from "./pages.js";

type Query = { limit: number; page?: string; include_archived: boolean };

const ANY_HOST = "*";

function hostsOf(networking: Networking): string[] {
  return networking.type === "limited" ? networking.allowed_hosts : [ANY_HOST];
}

function recordOf({
  metadata,
  createdAt,
  updatedAt,
  archivedAt,
}: Vault | VaultCredential): Pick<BetaManagedAgentsVault, "metadata" | "created_at" | "updated_at" | "archived_at"> {
  return { metadata, created_at: createdAt, updated_at: updatedAt, archived_at: archivedAt };
}

function showVault(vault: Vault): BetaManagedAgentsVault {
  return {
    id: vault.vaultId,
    type: "vault",
    display_name: vault.displayName ?? vault.userId ?? "",
    ...recordOf(vault),
  };
}

function authOf(credential: VaultCredential): BetaManagedAgentsCredential["auth"] {
  if (credential.type !== "variable") return { type: "static_bearer", mcp_server_url: credential.url };
  const { name, hosts } = credential;
  return {
    type: "environment_variable",
    secret_name: name,
    networking: hosts.includes(ANY_HOST) ? { type: "unrestricted" } : { type: "limited", allowed_hosts: hosts },
    injection_location: { header: true, body: false },
  };
}

function showCredential(credential: VaultCredential): BetaManagedAgentsCredential {
  const { credentialId: id, vaultId: vault_id, displayName: display_name } = credential;
  return { id, type: "vault_credential", vault_id, display_name, auth: authOf(credential), ...recordOf(credential) };
}

/** The runtime's vaults. */
export class Vaults {
  readonly #vaults: VaultsApi;

  constructor(private readonly caller: Caller) {
    this.#vaults = caller.core.vaults;
  }

  async create({ display_name, metadata }: VaultCreate): Promise<BetaManagedAgentsVault> {
    const vault = await this.#vaults.create({ displayName: display_name, metadata: metadata ?? undefined });
    await this.#announce("created", vault.vaultId);
    return showVault(vault);
  }

  async get(id: string): Promise<BetaManagedAgentsVault> {
    return showVault(await this.#vaults.get(id));
  }

  async list(query: Query): Promise<Page<BetaManagedAgentsVault>> {
    const { items, nextCursor } = await this.#vaults.list({
      ...runtimePage(query),
      includeArchived: query.include_archived,
    });
    return { items: items.map(showVault), nextCursor };
  }

  async update(id: string, { display_name, metadata }: VaultUpdate): Promise<BetaManagedAgentsVault> {
    if (metadata) patched((await this.#vaults.get(id)).metadata, metadata);
    return showVault(
      await this.#vaults.update(id, { displayName: display_name ?? undefined, metadata: metadata ?? undefined }),
    );
  }

  async archive(id: string): Promise<BetaManagedAgentsVault> {
    const { archivedAt } = await this.#vaults.get(id);
    const vault = await this.#vaults.archive(id);
    if (!archivedAt) await this.#announce("archived", id);
    return showVault(vault);
  }

  async delete(id: string): Promise<BetaManagedAgentsDeletedVault> {
    await this.#vaults.delete(id);
    await this.#announce("deleted", id);
    return { id, vault_id: id, type: "vault_deleted" };
  }

  #announce(what: "created" | "archived" | "deleted", id: string): Promise<void> {
    return this.caller.announce({ type: `vault.${what}`, id, vault_id: id });
  }
}

export class Credentials {
  readonly #credentials: VaultsApi["credentials"];

  constructor(private readonly caller: Caller) {
    this.#credentials = caller.core.vaults.credentials;
  }

  async create(
    vaultId: string,
    { auth, display_name, metadata }: CredentialCreate,
  ): Promise<BetaManagedAgentsCredential> {
    const credential = await this.#credentials.create(vaultId, {
      ...(auth.type === "static_bearer"
        ? { type: "mcp", url: auth.mcp_server_url, secret: auth.token }
        : { type: "variable", name: auth.secret_name, secret: auth.secret_value, hosts: hostsOf(auth.networking) }),
      displayName: display_name ?? undefined,
      metadata: metadata ?? undefined,
    });
    await this.#announce("created", vaultId, credential.credentialId);
    return showCredential(credential);
  }

  async get(vaultId: string, id: string): Promise<BetaManagedAgentsCredential> {
    return showCredential(await this.#credentials.get(vaultId, id));
  }

  async list(vaultId: string, query: Query): Promise<Page<BetaManagedAgentsCredential>> {
    const filter = { ...runtimePage(query), includeArchived: query.include_archived };
    const { items, nextCursor } = await this.#credentials.list(vaultId, filter);
    return { items: items.map(showCredential), nextCursor };
  }

  async update(
    vaultId: string,
    id: string,
    { auth, display_name, metadata }: CredentialUpdate,
  ): Promise<BetaManagedAgentsCredential> {
    const present = await this.get(vaultId, id);
    if (auth && auth.type !== present.auth.type)
      throw invalid(
        "invalid_request",
        `auth.type: this credential is ${present.auth.type}, and stays so. Make another.`,
      );
    patched(present.metadata, metadata);
    const variable = auth?.type === "environment_variable" ? auth : undefined;
    const credential = await this.#credentials.update(vaultId, id, {
      secret: (auth?.type === "static_bearer" ? auth.token : variable?.secret_value) ?? undefined,
      hosts: variable?.networking ? hostsOf(variable.networking) : undefined,
      displayName: display_name,
      metadata: metadata ?? undefined,
    });
    return showCredential(credential);
  }

  async archive(vaultId: string, id: string): Promise<BetaManagedAgentsCredential> {
    const { archivedAt } = await this.#credentials.get(vaultId, id);
    const credential = await this.#credentials.archive(vaultId, id);
    if (!archivedAt) await this.#announce("archived", vaultId, id);
    return showCredential(credential);
  }

  async delete(vaultId: string, id: string): Promise<BetaManagedAgentsDeletedCredential> {
    await this.#credentials.delete(vaultId, id);
    await this.#announce("deleted", vaultId, id);
    return { id, vault_credential_id: id, type: "vault_credential_deleted" };
  }

  #announce(what: "created" | "archived" | "deleted", vault_id: string, id: string): Promise<void> {
    return this.caller.announce({ type: `vault_credential.${what}`, id, vault_id, vault_credential_id: id });
  }
}
