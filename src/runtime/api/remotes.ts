import { createHash } from "node:crypto";
import { parseRequest } from "../../protocol/parse.js";
import { credentialRequestSchema } from "../../protocol/vaults.js";
import type { ThreadSetup } from "../../store/records.js";
import { type Db, now } from "../../store/schema.js";
import { setupOfThread, updateThread } from "../../store/threads.js";
import { deleteCredential, type Labels, putThreadCredential, vaultIdOf } from "../../store/vaults.js";
import { type Actor, isUnlimitedAdmin } from "../actor.js";
import type { Context } from "../context.js";
import { setupColumn } from "../definitions/choose.js";
import { lockThread } from "../dispatch/enqueue.js";
import { matchKeyOf, slotOf } from "../vaults/credentials.js";
import { threadFor } from "./access.js";

/** The git repositories that one thread's commands may reach, from its next run on, whatever its environment lists. */
export interface RemotesApi {
  /** The token is kept in a vault of the thread's own, and the proxy adds it. Opening one again replaces its token. */
  open(threadId: string, url: string, token?: string): Promise<void>;
  /** Erases its token. */
  close(threadId: string, url: string): Promise<void>;
}

const NO_LABELS: Labels = { displayName: null, metadata: {} };

function credentialIdOf(threadId: string, url: string): string {
  return `vcrd_${createHash("sha256")
    .update(`${threadId} ${matchKeyOf(url)}`)
    .digest("hex")
    .slice(0, 32)}`;
}

export function remotesApi(context: Context, actor: Actor): RemotesApi {
  const { store, settings, vaultKeys } = context;
  const replace = async (trx: Db, threadId: string, url: string, by: ThreadSetup["remotes"] = []): Promise<void> => {
    const setup = setupOfThread(await lockThread(trx, threadId, settings.home));
    const others = (setup.remotes ?? []).filter((remote) => matchKeyOf(remote.url) !== matchKeyOf(url));
    await updateThread(trx, threadId, { setup: setupColumn({ ...setup, remotes: [...others, ...by] }) });
  };
  return {
    async open(threadId, url, token) {
      const thread = await threadFor(context, actor, "run", threadId);
      const use = { type: "http", url } as const;
      const { secret } = parseRequest(credentialRequestSchema, { ...use, secret: token ?? "none" });
      const id = credentialIdOf(threadId, url);
      const sealed = token === undefined ? undefined : await vaultKeys.seal(id, secret);
      const wasPrivate = setupOfThread(thread).remotes?.some((remote) => remote.url === url && remote.mayBePrivate);
      await store.transaction(async (trx) => {
        await replace(trx, threadId, url, [{ url, mayBePrivate: wasPrivate || isUnlimitedAdmin(actor) }]);
        if (!sealed) return;
        const record = { labels: JSON.stringify(NO_LABELS), created_at: now(), updated_at: now(), archived_at: null };
        const vault = { ...record, id: vaultIdOf(threadId), tenant: thread.tenant, user_id: null, thread_id: threadId };
        const target = { vault_id: vault.id, slot: slotOf(use), target: JSON.stringify(use) };
        await putThreadCredential(trx, vault, { ...record, ...target, ...sealed, id });
      });
    },
    async close(threadId, url) {
      await threadFor(context, actor, "run", threadId);
      await store.transaction(async (trx) => {
        await replace(trx, threadId, url);
        await deleteCredential(trx, credentialIdOf(threadId, url));
      });
    },
  };
}
