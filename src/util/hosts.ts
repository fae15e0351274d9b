import { BlockList, isIP } from "node:net";

const PRIVATE_RANGES = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "224.0.0.0/3",
  "::/96",
  "::ffff:0:0:0/96",
  "64:ff9b::/32", // NAT64 and 6to4 carry an IPv4 address, which may be a private one.
  "2002::/16",
  "fc00::/7",
  "fe80::/9",
  "ff00::/8",
];

const familyOf = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4");

/** A test for addresses in these ranges. An IPv4 range also covers its addresses written as IPv6. */
function within(...ranges: string[]): (host: string) => boolean {
  const list = new BlockList();
  for (const range of ranges) {
    const [network = "", bits] = range.split("/");
    list.addSubnet(network, Number(bits), familyOf(network));
  }
  return (host) => isIP(host) !== 0 && list.check(host, familyOf(host));
}

const isPrivateAddress = within(...PRIVATE_RANGES);
/** A connection to the unspecified address arrives at loopback. */
const isLoopbackAddress = within("127.0.0.0/8", "0.0.0.0/8", "::/127");
/** With the two addresses outside those ranges at which clouds serve a machine's own credentials. */
const isLinkLocalAddress = within("169.254.0.0/16", "fe80::/10", "100.100.100.200/32", "fd00:ec2::/32");

const PRIVATE_SUFFIX = /(^|\.)(localhost|localdomain|local|internal|lan|home\.arpa|localtest\.me|lvh\.me)$/;
/** Public DNS services that answer with whatever address the name spells. */
const ADDRESS_IN_NAME = /(^|\.)(nip\.io|sslip\.io|xip\.io)$/;

/** A host as a URL would read it: lower case, no port or brackets, numeric addresses in their usual form. */
export function canonicalHost(host: string): string | undefined {
  const bare = host.trim().replace(/%[\w.-]+(?=\]|$)/, (zone) => (host.includes("::") ? "" : zone));
  const url = `http://${isIP(bare) === 6 ? `[${bare}]` : bare}`;
  if (!URL.canParse(url)) return undefined;
  return new URL(url).hostname.replace(/^\[|\]$|(?<!\.)\.+$/g, "");
}

/** True for loopback, private and link-local hosts in any spelling, and for what is no host at all. Asks no DNS. */
export function isPrivateHost(host: string): boolean {
  const name = canonicalHost(host);
  if (!name) return true;
  if (isIP(name) !== 0) return isPrivateAddress(name);
  return !name.includes(".") || PRIVATE_SUFFIX.test(name) || ADDRESS_IN_NAME.test(name);
}

export function isLoopbackHost(host: string): boolean {
  const name = canonicalHost(host) ?? "";
  return name === "localhost" || isLoopbackAddress(name);
}

export function isLinkLocalHost(host: string): boolean {
  return isLinkLocalAddress(canonicalHost(host) ?? "");
}

export function isSameAddress(address: string, other: string): boolean {
  return within(`${address}/${familyOf(address) === "ipv6" ? 128 : 32}`)(other);
}

/** The port of `host:port` or `[address]:port`. */
export function portOf(text: string): number | undefined {
  const port = Number(/^(?:[^:]+|\[.+\]):(\d{1,5})$/.exec(text)?.[1]);
  return port > 0 && port <= 65_535 ? port : undefined;
}

/** Only an entry with a port can open a private address to commands. */
export function isListedWithPort(host: string, port: number, allowedDomains: readonly string[] = []): boolean {
  return isAllowedHost(
    host,
    allowedDomains.filter((entry) => portOf(entry) === port),
  );
}

export function isAllowedHost(host: string, allowedDomains: readonly string[] = []): boolean {
  const name = canonicalHost(host);
  if (!name) return false;
  return allowedDomains.some((domain) =>
    domain.startsWith("*.") ? name.endsWith(`.${canonicalHost(domain.slice(2))}`) : name === canonicalHost(domain),
  );
}

/** The host of an http or https address. */
export function hostOfUrl(url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { protocol, hostname } = new URL(url);
  return protocol === "http:" || protocol === "https:" ? canonicalHost(hostname) : undefined;
}
