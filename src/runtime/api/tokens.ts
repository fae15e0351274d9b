import { createHash, randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { LongreinError } from "../../protocol/errors.js";
import { parseRequest } from "../../protocol/parse.js";
import {
  isFullTokenName,
  revocationSchema,
  TOKEN_PREFIX,
  type Token,
  type TokenRequest,
  type TokensApi,
  tokenNameSchema,
  tokenQuerySchema,
  tokenRequestSchema,
} from "../../protocol/tokens.js";
import { toPage } from "../../store/paging.js";
import { type Db, now } from "../../store/schema.js";
import type { Starter } from "../../store/starters.js";
import { ensureTenant } from "../../store/tenants.js";
import {
  countTokens,
  deleteExpiredTokens,
  deleteToken,
  findToken,
  insertToken,
  listTokens,
} from "../../store/tokens.js";
import { type Actor, ADMIN, fullName, requireScope, requireWholeTenant } from "../actor.js";
import type { Context } from "../context.js";
import { chooseSetup } from "../definitions/choose.js";
import type { Settings } from "../settings/types.js";
import { rootOf, workspaceOf } from "../tenants/root.js";
import { listWorkOf, stopWorkOf } from "./work-of.js";

/** For the operator, and for each tenant. */
const MAX_TOKENS = 10_000;

/** A secret has 256 random bits, so a fast hash with no salt is as safe as a slow one, and can be looked up. */
export function hashSecret(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

/** A limit that names nothing real is a typing mistake, and would only show when the token is refused. */
function rightsOf(
  settings: Settings,
  request: TokenRequest,
  tenant: string | null,
): Pick<Token, "scopes" | "agents" | "workspaces"> {
  const agents = request.agents;
  const workspaces = request.workspaces?.map((path) => workspaceOf(settings, tenant, path));
  return {
    scopes: [...new Set(request.scopes)],
    agents: agents ? [...new Set(agents)] : null,
    workspaces: workspaces ? [...new Set(workspaces)] : null,
  };
}

/** A token cannot outlive the one that made it, or an expiry would end nothing. */
function expiryOf(actor: Actor, asked: string | undefined): string | null {
  if (asked === undefined) return actor.expiresAt ?? null;
  const refusal = (why: string): Error => new LongreinError("invalid", "invalid_request", `expiresAt: ${why}`);
  const expiresAt = new Date(asked).toISOString();
  if (expiresAt <= now()) throw refusal("has passed. Give a time in the future.");
  if (expiresAt > (actor.expiresAt ?? expiresAt))
    throw refusal(`is after ${actor.expiresAt}, when your own token expires.`);
  return expiresAt;
}

function tenantOf(actor: Actor, asked: string | undefined): string | null {
  if (actor.tenant === undefined || asked === undefined || asked === actor.tenant) return actor.tenant ?? asked ?? null;
  throw new LongreinError("forbidden", "operator_only", "A tenant's token makes tokens for that tenant alone.");
}

async function admit(trx: Db, settings: Settings, tenant: string): Promise<void> {
  const { name, deleting } = await ensureTenant(trx, tenant);
  if (name !== tenant)
    throw new LongreinError("conflict", "tenant_exists", `There is already a tenant named ${name}. Spell it so.`);
  if (deleting)
    throw new LongreinError(
      "conflict",
      "tenant_deleted",
      `A deleted tenant was named ${name}, and its audit records and usage figures still are. Choose another name.`,
    );
  await mkdir(rootOf(settings, tenant), { recursive: true, mode: 0o700 });
}

/** Only an admin with no limits may use it: any other could make itself a wider token. A tenant's has that tenant's alone. */
export function tokensApi(context: Context, actor: Actor): TokensApi {
  const { store, settings } = context;
  const requireAdmin = (): void => {
    requireScope(actor, "admin");
    requireWholeTenant(actor);
  };
  const listOf = async (filter: Parameters<typeof listTokens>[1]): Promise<Token[]> => {
    const tenant = filter.tenant ?? actor.tenant;
    return tenant === (actor.tenant ?? tenant) ? listTokens(store.db, { ...filter, tenant }) : [];
  };

  /** The operator's own comes before any tenant's. */
  async function named(name: string, tenant: string | undefined): Promise<Token | undefined> {
    if (!tokenNameSchema.safeParse(name).success) throw noSuchToken();
    const own =
      tenant === undefined ? await findToken(store.db, { name: fullName({ name, tenant: actor.tenant }) }) : undefined;
    const [found, other] = own ? [own.token] : await listOf({ limit: 2, name, tenant });
    if (!other) return found;
    throw new LongreinError(
      "conflict",
      "token_ambiguous",
      "Several tenants have a token of that name. Name the tenant.",
    );
  }

  /** Its runs are known by its name, which outlasts it. */
  function starterOf(token: Token | undefined, name: string, tenant: string | undefined): Starter {
    if (token) return { name: token.name, tenant: token.tenant ?? undefined };
    if (tenant !== undefined && tenant !== (actor.tenant ?? tenant)) throw noSuchToken();
    return { name, tenant: tenant ?? actor.tenant };
  }

  return {
    async create(input) {
      requireAdmin();
      const request = parseRequest(tokenRequestSchema, input);
      const tenant = tenantOf(actor, request.tenant);
      for (const agent of request.agents ?? [])
        await chooseSetup({ store, settings }, { tenant: tenant ?? undefined }, { agent });
      const facts = { tenant, expiresAt: expiryOf(actor, request.expiresAt), createdBy: actor.name, createdAt: now() };
      const secret = TOKEN_PREFIX + randomBytes(32).toString("base64url");
      return store.transaction(async (trx) => {
        if (tenant !== null) await admit(trx, settings, tenant);
        const token = { name: request.name, ...rightsOf(settings, request, tenant), ...facts };
        await deleteExpiredTokens(trx);
        if ((await countTokens(trx, tenant)) >= MAX_TOKENS) {
          throw new LongreinError("conflict", "too_many_tokens", `There are ${MAX_TOKENS} tokens. Revoke some first.`);
        }
        if (await insertToken(trx, { hash: hashSecret(secret), token })) return { ...token, token: secret };
        const message = `There is already a token named ${token.name}. Revoke it first, or choose another name.`;
        throw new LongreinError("conflict", "token_exists", message);
      });
    },
    async list(query = {}) {
      requireAdmin();
      const { limit, cursor, tenant } = parseRequest(tokenQuerySchema, query);
      if (cursor !== undefined && !isFullTokenName(cursor)) {
        throw new LongreinError("invalid", "invalid_cursor", "The cursor is not a nextCursor that this list gave.");
      }
      return toPage(await listOf({ limit: limit + 1, after: cursor, tenant }), limit, (token) => token, fullName);
    },
    async runs(name, query = {}) {
      requireAdmin();
      const { tenant, ...page } = parseRequest(tokenQuerySchema, query);
      return listWorkOf(context, starterOf(await named(name, tenant), name, tenant), page);
    },
    async revoke(name, options = {}) {
      requireAdmin();
      if (name === ADMIN.name && actor.tenant === undefined) {
        const fix = "Change LONGREIN_TOKEN, or delete the home's token file, and restart.";
        throw new LongreinError("invalid", "token_built_in", `The admin token cannot be revoked. ${fix}`);
      }
      const { tenant, stopRuns } = parseRequest(revocationSchema, options);
      const token = await named(name, tenant);
      if (token) await store.transaction((trx) => deleteToken(trx, token), { durable: true });
      if (token) store.signals.publish({ kind: "unknown" });
      const stopped = stopRuns ? await stopWorkOf(context, starterOf(token, name, tenant)) : 0;
      if (!token && stopped === 0) throw noSuchToken();
    },
  };
}

/** The name is not repeated, since it may be a secret given by mistake. */
function noSuchToken(): LongreinError {
  return new LongreinError(
    "not_found",
    "token_not_found",
    'There is no token of that name. "longrein token list" shows the names.',
  );
}
