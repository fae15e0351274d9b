import type { OutgoingHttpHeaders } from "node:http";
import { unescape as percentDecoded } from "node:querystring";
import type { OperatorEnv } from "../../network/operator-proxy.js";
import { WayOut } from "../../network/way-out.js";
import { LongreinError } from "../../protocol/errors.js";
import { giteaTracker } from "./events/gitea.js";
import { githubTracker } from "./events/github.js";
import { gitlabTracker } from "./events/gitlab.js";
import type { Tracker } from "./events/tracker.js";
import { encodedPath, type ForgeRepository } from "./kinds/forge.js";
import { giteaRepository } from "./kinds/gitea.js";
import { githubRepository } from "./kinds/github.js";
import { gitlabRepository } from "./kinds/gitlab.js";
import { Rest } from "./kinds/rest.js";
import type { ForgeSettings } from "./settings.js";

interface Kind {
  repository(rest: Rest, path: string): ForgeRepository;
  tracker(rest: Rest, path: string): Tracker;
  headers(token: string): OutgoingHttpHeaders;
  /** The name that git gives beside the token. */
  gitUser: string;
}

const KINDS: Record<ForgeSettings["kind"], Kind> = {
  github: {
    repository: githubRepository,
    tracker: githubTracker,
    headers: (token) => ({ authorization: `Bearer ${token}`, accept: "application/vnd.github+json" }),
    gitUser: "x-access-token",
  },
  gitlab: {
    repository: gitlabRepository,
    tracker: gitlabTracker,
    headers: (token) => ({ authorization: `Bearer ${token}`, accept: "application/json" }),
    gitUser: "oauth2",
  },
  gitea: {
    repository: giteaRepository,
    tracker: giteaTracker,
    headers: (token) => ({ authorization: `token ${token}`, accept: "application/json" }),
    gitUser: "oauth2",
  },
};

/** A repository on a forge of the settings. Its addresses come from those, so the token goes nowhere else. */
export interface Destination {
  forge: ForgeSettings;
  /** Such as `team/shop`. */
  path: string;
  api: ForgeRepository;
  tracker: Tracker;
  gitUrl: string;
  gitUser: string;
}

const SCP_FORM = /^(?:[^@/]+@)?([^:/]+):(?!\/\/)\/?(.+)$/;

/** The repository's path, if this remote is on this forge. SSH has a port of its own, and none of the site's path. */
export function pathOn(forge: Pick<ForgeSettings, "url">, remote: string): string | undefined {
  const address = remote.replace(SCP_FORM, "ssh://$1/$2");
  if (!URL.canParse(address)) return undefined;
  const [site, url] = [new URL(forge.url), new URL(address)];
  const isWeb = /^https?:$/.test(url.protocol);
  const host = isWeb ? url.host : url.hostname.toLowerCase().replace(/^(?:alt)?ssh\.(?=git(?:hub|lab)\.com$)/, "");
  const prefix = isWeb ? site.pathname.replace(/\/?$/, "/") : "/";
  if (host !== (isWeb ? site.host : site.hostname) || !url.pathname.startsWith(prefix)) return undefined;
  const path = percentDecoded(url.pathname.slice(prefix.length))
    .replace(/(?<!\/)\/+$/, "")
    .replace(/\.git$/, "");
  const parts = path.split("/");
  return parts.length > 1 && parts.every((part) => /^(?!\.+$)[\w.+-]+$/.test(part)) ? path : undefined;
}

/** The forges of the settings, as one process reaches them. */
export class Forges {
  readonly #wayOut: WayOut;
  readonly #apis: Rest[];

  constructor(forges: readonly ForgeSettings[], env: OperatorEnv) {
    this.#wayOut = new WayOut(env);
    this.#apis = forges
      .toSorted((a, b) => b.url.length - a.url.length)
      .map((forge) => new Rest(forge, this.#wayOut, KINDS[forge.kind].headers(forge.token)));
  }

  /** Where a git remote is. */
  holding(remote: string): Destination {
    for (const { forge } of this.#apis) {
      const path = pathOn(forge, remote);
      if (path !== undefined) return this.at(forge.url, path);
    }
    throw noForge(remote);
  }

  at(forgeUrl: string, path: string): Destination {
    const rest = this.#apis.find(({ forge }) => forge.url === forgeUrl);
    if (!rest) throw noForge(`${forgeUrl}/${path}`);
    const { repository, tracker, gitUser } = KINDS[rest.forge.kind];
    const gitUrl = `${forgeUrl}/${encodedPath(path)}.git`;
    return { forge: rest.forge, path, api: repository(rest, path), tracker: tracker(rest, path), gitUrl, gitUser };
  }

  close(): void {
    this.#wayOut.close();
  }
}

function noForge(remote: string): LongreinError {
  const message = `${remote} is on no forge that Longrein knows. Add its {kind, url, tokenEnv} to forges in longrein.yaml.`;
  return new LongreinError("conflict", "no_forge", message);
}
