import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { isIP } from "node:net";
import { join } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { pathToFileURL } from "node:url";
import { type OperatorEnv, operatorProxyFor } from "../../network/operator-proxy.js";
import { publicWay } from "../../network/public-only.js";
import { targetOf } from "../../network/target.js";
import { LongreinError, messageOf } from "../../protocol/errors.js";
import { type Boundary, isFolder } from "../../util/paths.js";

/** Somewhere to clone from. */
export interface Remote {
  protocol: string;
  /** Free of credentials: fit to show and to store. */
  url: string;
  /** What git is given. */
  fetchUrl: string;
  /** The value of an Authorization header. */
  authorization?: string;
  /** Git may connect to nothing else: the checked addresses, as curl's `HOST:PORT:ADDRESS,…`. Empty if a proxy finds them. */
  pinned?: string;
}

const NETWORK_PROTOCOLS = ["https", "http", "ssh", "git"];
const SCP_FORM = /^(?:\w[\w.-]*@)?\w[\w.-]*:(?![:-]|\/\/)[^\s@]+$/;

/** The messages never quote `address`: one that is mistyped can hold a password where no parser would find it. */
export async function parseRemote(address: string, root: Boundary): Promise<Remote> {
  if (SCP_FORM.test(address) && !/^(?:file|https?):/i.test(address)) {
    return { protocol: "ssh", url: address, fetchUrl: address };
  }
  if (!address.includes(":")) return localRemote(address, root);

  const url = URL.canParse(address) ? new URL(address) : undefined;
  const protocol = url?.protocol.slice(0, -1) ?? "";
  if (url && protocol === "file" && !url.host) return localRemote(percentDecode(url.pathname), root);
  if (!url || !NETWORK_PROTOCOLS.includes(protocol) || !/^[\w[]/.test(url.hostname) || url.search || url.hash) {
    throw refused("Give an https, http, ssh or git URL with no query, or the path of a repository under the root.");
  }

  const isHttp = protocol.startsWith("http");
  const credentials = `${percentDecode(url.username)}:${percentDecode(url.password)}`;
  url.password = "";
  if (protocol !== "ssh") url.username = "";
  const remote = { protocol, url: url.href, fetchUrl: url.href };
  return isHttp && credentials !== ":"
    ? { ...remote, authorization: `Basic ${Buffer.from(credentials).toString("base64")}` }
    : remote;
}

/** For a caller who has neither the server's keys nor its network. */
export async function parsePublicRemote(
  address: string,
  root: Boundary,
  env: OperatorEnv,
  signal: AbortSignal = new AbortController().signal,
): Promise<Remote> {
  if (!/^https?:\/\//i.test(address)) throw refused("Give a public https or http URL.");
  const remote = await parseRemote(address, root);
  const url = new URL(remote.fetchUrl);
  const way = { ...targetOf(url), proxy: operatorProxyFor(url, env) };
  const {
    host,
    port,
    addresses = [],
  } = await publicWay(way, signal).catch((error: unknown) => {
    throw refused(messageOf(error));
  });
  const list = addresses.map((each) => (each.family === 6 ? `[${each.address}]` : each.address)).join();
  return { ...remote, pinned: list && !isIP(host) ? `${host}:${port}:${list}` : "" };
}

/** An agent can write a repository under the root, so it must not be able to make one that stands for another. */
async function localRemote(path: string, root: Boundary): Promise<Remote> {
  const folder = root.locate(path);
  if (folder === undefined) throw refused(`A local repository must be under ${root.folder}.`);
  const gitFolder = root.locate(existsSync(join(folder, ".git")) ? join(folder, ".git") : folder);
  if (gitFolder === undefined || !isFolder(join(gitFolder, "objects"))) {
    throw refused("There is no repository at that path, or it keeps its history elsewhere.");
  }
  const borrows =
    ["commondir", "objects/info/alternates"].some((file) => existsSync(join(gitFolder, file))) ||
    (await readdir(gitFolder)).some((name) => name.endsWith(".git")) ||
    (await holdsLink(gitFolder));
  if (borrows) throw refused("That repository takes part of its history from elsewhere. Clone the original.");
  // Git tries the path with `.git` added, too. After the dot, that is still inside the folder that was checked.
  return { protocol: "file", url: folder, fetchUrl: `${pathToFileURL(gitFolder).href}/.` };
}

async function holdsLink(gitFolder: string, depth = 0): Promise<boolean> {
  for (const entry of await readdir(gitFolder, { withFileTypes: true })) {
    if (depth === 0 && entry.name === "hooks") continue;
    if (entry.isSymbolicLink()) return true;
    if (entry.isDirectory() && (await holdsLink(join(gitFolder, entry.name), depth + 1))) return true;
  }
  return false;
}

/** The name that `git clone` would give the folder. */
export function repositoryName({ url }: Remote): string {
  const last =
    percentDecode(url)
      .split(/[/:]/)
      .findLast((part) => part !== "" && part !== ".git") ?? "";
  return last.replace(/\.git$/, "").replace(/^\./, "");
}

function refused(reason: string): LongreinError {
  return new LongreinError("invalid", "clone_url_refused", `That address cannot be cloned. ${reason}`);
}
