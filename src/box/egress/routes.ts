import type { LookupAddress } from "node:dns";
import { operatorProxyFor } from "../../network/operator-proxy.js";
import { addressesOf, isThisMachine } from "../../network/public-only.js";
import { isSameTarget, nameOf, type Target, targetOf } from "../../network/target.js";
import type { Way } from "../../network/upstream.js";
import {
  canonicalHost,
  isAllowedHost,
  isLinkLocalHost,
  isListedWithPort,
  isLoopbackHost,
  isPrivateHost,
  portOf,
} from "../../policy/index.js";
import type { Environment, OperatorEnv } from "../environment.js";
import { isOwnPort } from "../own-ports.js";
import type { Questions } from "./questions.js";
import { Refusal } from "./refusal.js";

/** A way out that has been checked. Whoever takes it connects to `addresses`, or to `proxy`, and looks nothing up. */
export interface Route extends Way {
  addresses: LookupAddress[];
}

/** Decides where one box's commands may connect. */
export class Routes {
  /** The settings' entries, and each credential's host and port. */
  readonly #listed: string[];
  /** Those of them that may lead to a private address. */
  readonly #private: readonly string[];
  readonly #loopback: Target[];

  constructor(
    private readonly settings: { environment: Environment; operatorEnv: OperatorEnv; serverPort: number },
    private readonly questions: Questions,
    private readonly lookUp: typeof addressesOf = addressesOf,
  ) {
    const { allowedDomains, credentials, privateHosts } = settings.environment;
    this.#listed = [...allowedDomains, ...credentials.map(({ url }) => nameOf(targetOf(new URL(url))))];
    this.#private = privateHosts ?? this.#listed;
    this.#loopback = this.#private
      .map((entry) => ({ host: canonicalHost(entry) ?? "", port: portOf(entry) ?? 0 }))
      .filter(({ host, port }) => port > 0 && isLoopbackHost(host));
  }

  get loopbackPorts(): number[] {
    return [...new Set(this.#loopback.map(({ port }) => port))].filter((port) => !this.#isOwn(port));
  }

  /**
   * May wait for a person, and throws a `Refusal` or a `NetworkFailure`.
   * @param vouchedFor an admin has approved this very address, which then counts as listed
   */
  async to(url: URL, signal: AbortSignal, vouchedFor = false): Promise<Route> {
    const target = this.#behindTunnel(targetOf(url));
    const { host, port } = target;
    const listed = vouchedFor || isListedWithPort(host, port, this.#private);
    const names = this.#listed.filter((entry) => portOf(entry) === undefined);
    const onIntranet =
      (port === 80 || port === 443) &&
      names.some((name) => canonicalHost(name) === host && this.#private.includes(name));
    const check = (address: string): void => {
      if (this.#isOwn(port) && isThisMachine(address)) {
        throw new Refusal(`${nameOf(target)} is Longrein's own port, which no setting opens to commands.`);
      }
      if (listed || !isPrivateHost(address)) return;
      if (onIntranet && !isLoopbackHost(address) && !isLinkLocalHost(address)) return;
      throw new Refusal(
        `${nameOf(target)} was refused: it is a private or loopback address. The operator can allow it by adding "${nameOf(target)}" to the environment's allowedDomains.`,
      );
    };

    const known = listed || isListedWithPort(host, port, this.#listed) || isAllowedHost(host, names);
    // For a private host the gate asks nobody, and records its refusal.
    const permission = known ? undefined : await this.questions.aboutHost(host, signal);
    check(host);
    if (permission?.allowed === false) {
      throw new Refusal(
        `${host} was refused. ${permission.reason} The operator can allow it by adding it to the environment's allowedDomains.`,
      );
    }

    const proxy = operatorProxyFor(url, this.settings.operatorEnv);
    const addresses = await this.lookUp({ ...target, proxy }, signal);
    for (const { address } of addresses) check(address);
    return { ...target, addresses, proxy };
  }

  /** What the operator listed, for a connection that a tunnel on the box's loopback has brought. */
  #behindTunnel(target: Target): Target {
    const same = this.#loopback.filter((listed) => isSameTarget(listed, target));
    return same.find(({ host }) => host === target.host) ?? same[0] ?? target;
  }

  #isOwn(port: number): boolean {
    return port === this.settings.serverPort || isOwnPort(port);
  }
}
