import type { Settings } from "./settings/types.js";

/** The proxy that `HTTPS_PROXY` names for this address, unless `NO_PROXY` exempts its host. */
export function proxyFor(url: string, env: Settings["env"]): string | undefined {
  const { protocol, hostname } = new URL(url);
  const exempt = (env.NO_PROXY ?? env.no_proxy ?? "")
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, "").replace(/:\d+$/, ""));
  if (protocol !== "https:" || exempt.some((entry) => entry === "*" || `.${hostname}`.endsWith(`.${entry}`)))
    return undefined;
  return env.HTTPS_PROXY || env.https_proxy || undefined;
}
