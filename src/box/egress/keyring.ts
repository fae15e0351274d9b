import type { IncomingHttpHeaders } from "node:http";
import { isSameTarget, type Target, targetOf } from "../../network/target.js";
import type { Push } from "../../protocol/events.js";
import type { Environment, OperatorEnv, Swap } from "../environment.js";
import { HeldCredential, newStandIn, type Signed, type Signer, secretOf, swapped } from "./credentials.js";
import { type Rewrite, sshRewrites } from "./git-config.js";
import { isUnder } from "./prefix.js";
import { repositoryNamed, repositoryOf } from "./repositories.js";
import { holdsStandIn, isSwappedAt, originsAt } from "./swaps.js";

/** The operator's git credential helper, lent for the pushes of one call to one remote. */
export interface Loan {
  credential: HeldCredential;
  pushes: readonly Push[];
}

/** Knows which credential, if any, an address gets. */
export class Keyring {
  /** By the name of the variable. */
  readonly standIns: Record<string, string>;
  /** The longest prefix first. */
  readonly #credentials: HeldCredential[];
  readonly #swaps: (Swap & { standIn: string })[];
  readonly #loans = new Set<Loan>();

  constructor(
    { credentials, swaps = [] }: Pick<Environment, "credentials" | "swaps">,
    private readonly operatorEnv: OperatorEnv,
  ) {
    this.#swaps = swaps.map((swap) => ({ ...swap, standIn: newStandIn() }));
    this.standIns = Object.fromEntries([
      ...credentials.flatMap(({ as }) => (as ? [[as, newStandIn()]] : [])),
      ...this.#swaps.map(({ as, standIn }) => [as, standIn]),
    ]);
    this.#credentials = credentials
      .toSorted((a, b) => b.url.length - a.url.length)
      .map((credential) => new HeldCredential(credential, operatorEnv, credential.as && this.standIns[credential.as]));
  }

  get rewrites(): Rewrite[] {
    const lent = [...this.#loans].flatMap(({ pushes }) => pushes);
    return [
      ...lent.flatMap(({ remote, sshRemote }) => (sshRemote ? [{ from: sshRemote, to: remote }] : [])),
      ...this.#credentials.flatMap(({ prefix }) => sshRewrites(prefix)),
    ];
  }

  /** The address of a credential on this host and port. Only such a connection is opened and read. */
  prefixAt(target: Target): URL | undefined {
    const all = [...this.#credentials, ...[...this.#loans].map(({ credential }) => credential)];
    const [origin] = this.#swaps.flatMap(({ hosts }) => originsAt(hosts, target));
    return all.find(({ prefix }) => isSameTarget(targetOf(prefix), target))?.prefix ?? origin;
  }

  /** For the stand-ins in these headers whose secrets may go to `url`. Undefined if there is none. */
  swapperFor(url: URL, headers: IncomingHttpHeaders): Signer | undefined {
    const used = this.#swaps.filter(({ hosts, standIn }) => holdsStandIn(headers, standIn) && isSwappedAt(hosts, url));
    if (used.length === 0) return undefined;
    return {
      async sign(given): Promise<Signed> {
        let signed: Signed = { headers: given, forms: [] };
        for (const swap of used) {
          const next = swapped(signed.headers, swap.standIn, await secretOf(swap, swap.as));
          signed = { ...next, forms: [...signed.forms, ...next.forms] };
        }
        return signed;
      },
      refused: () => used.map(({ as }) => as).join(", "),
    };
  }

  /** `pushes` is set when the credential is a lent one. */
  find(url: URL): { credential: HeldCredential; pushes?: readonly Push[] } | undefined {
    const credential = this.#credentials.find(({ prefix }) => isUnder(prefix, url));
    if (credential) return { credential };
    return [...this.#loans].find(({ credential: { prefix } }) => {
      const repository = repositoryNamed(prefix.href);
      return repositoryOf(url) === repository && isUnder(new URL(repository), url);
    });
  }

  /** `pushes` all go to `remote`. Gives the function that takes the loan back. */
  lend(remote: string, pushes: readonly Push[]): () => void {
    const loan = { credential: new HeldCredential({ url: remote, fromGit: true }, this.operatorEnv), pushes };
    this.#loans.add(loan);
    return () => this.#loans.delete(loan);
  }
}
