import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Credential, OperatorEnv, Vaulted } from "../environment.js";
import { askGitHelper, type Login } from "./git-helper.js";
import { Refusal } from "./refusal.js";
import { basicPairIn } from "./swaps.js";

/** GitHub wants this name with an app's token. Other forges take any. */
const TOKEN_USER = "x-access-token";
const HELPER_ANSWER_HOLDS_MS = 60_000;

const base64 = (text: string): string => Buffer.from(text).toString("base64");

export function newStandIn(): string {
  return `longrein-stand-in-${randomBytes(12).toString("hex")}`;
}

export interface Signed {
  headers: IncomingHttpHeaders;
  /** Every form in which a server might send the secret back. */
  forms: string[];
}

/** What puts secrets in a request. */
export interface Signer {
  sign(given: IncomingHttpHeaders, forGit: boolean): Promise<Signed>;
  /** The server has refused it. Gives its name, for a message. */
  refused(): string;
}

export async function secretOf({ read }: Vaulted, name: string): Promise<string> {
  const secret = await read();
  if (secret === undefined) throw new Refusal(`The credential for ${name} has been taken out of its vault.`);
  return secret;
}

export function swapped(given: IncomingHttpHeaders, standIn: string | undefined, secret: string): Signed {
  const forms = [secret, base64(secret), encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)];
  const swap = (value: string): string => {
    if (!standIn) return value;
    const pair = basicPairIn(value);
    if (!pair.includes(standIn)) return value.replaceAll(standIn, () => secret);
    const encoded = base64(pair.replaceAll(standIn, () => secret));
    forms.push(encoded);
    return `Basic ${encoded}`;
  };
  const headers = Object.entries(given).map(([name, value]) => [name, typeof value === "string" ? swap(value) : value]);
  return { headers: Object.fromEntries(headers), forms };
}

/** One credential, as the proxy holds it. */
export class HeldCredential implements Signer {
  readonly prefix: URL;
  #fromHelper: { login: Promise<Login>; until: number } | undefined;

  constructor(
    private readonly credential: Credential,
    private readonly operatorEnv: OperatorEnv,
    private readonly standIn?: string,
  ) {
    this.prefix = new URL(credential.url);
  }

  async sign(given: IncomingHttpHeaders, forGit: boolean): Promise<Signed> {
    const { username, secret } = await this.#login();
    const basic = base64(`${username}:${secret}`);
    const { headers, forms } = swapped(given, this.standIn, secret);
    if (headers.authorization === given.authorization) {
      headers.authorization = forGit ? `Basic ${basic}` : `Bearer ${secret}`;
    }
    return { headers, forms: [...forms, basic] };
  }

  refused(): string {
    this.forget();
    return this.prefix.href;
  }

  /** The next request asks the helper again. */
  forget(): void {
    this.#fromHelper = undefined;
  }

  async #login(): Promise<Login> {
    const { credential } = this;
    if ("token" in credential) return { username: credential.username ?? TOKEN_USER, secret: credential.token };
    if ("read" in credential)
      return { username: credential.username ?? TOKEN_USER, secret: await secretOf(credential, credential.url) };
    if (!this.#fromHelper || this.#fromHelper.until < Date.now()) {
      const login = askGitHelper(credential.url, this.operatorEnv);
      this.#fromHelper = { login, until: Date.now() + HELPER_ANSWER_HOLDS_MS };
      login.catch(() => this.forget());
    }
    return this.#fromHelper.login;
  }
}
