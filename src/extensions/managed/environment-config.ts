// An environment's `config` as the API has it, and as the runtime stores it.
import { isDeepStrictEqual } from "node:util";
import type { BetaCloudConfig, BetaPackages } from "@anthropic-ai/sdk/resources/beta/environments/environments";
import { z } from "zod";
import type { EnvironmentFields } from "../../protocol/environments.js";
import { shellWord } from "../../util/text.js";
import { invalid } from "./ids.js";
import { type CloudParams, cloudSchema } from "./wire/environments.js";

/** Where the package managers look unless the operator has mirrors. */
const PACKAGE_HOSTS = [
  ...["pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "registry.yarnpkg.com"],
  ...["crates.io", "index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org"],
  ...["rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org"],
];

export const OPEN_CONFIG: BetaCloudConfig = {
  type: "cloud",
  networking: { type: "unrestricted" },
  packages: { type: "packages", apt: [], cargo: [], gem: [], go: [], npm: [], pip: [] },
};

const annotationsSchema = z.object({ managedAgents: cloudSchema });

function command(start: string, words: readonly string[]): string[] {
  return words.length > 0 ? [`${start} ${words.map(shellWord).join(" ")}`] : [];
}

/** Everything goes to the thread's own home. */
function setupOf({ cargo, gem, go, npm, pip }: BetaPackages): string | undefined {
  const lines = [
    ...command("cargo install", cargo),
    ...command('gem install --user-install --bindir "$HOME/.local/bin"', gem),
    ...go.flatMap((name) => command("go install", [name.includes("@") ? name : `${name}@latest`])),
    ...command("npm install --global", npm),
    ...command("PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install", pip),
  ];
  return lines.join("\n") || undefined;
}

/** What a request leaves out stays as it is. */
export function changedConfig(config: BetaCloudConfig, given: CloudParams | null | undefined): BetaCloudConfig {
  const { networking: net, packages } = given ?? {};
  const before = config.networking.type === "limited" ? config.networking : undefined;
  const changed: BetaCloudConfig = {
    type: "cloud",
    networking:
      net?.type === "limited"
        ? {
            type: "limited",
            allowed_hosts: net.allowed_hosts ?? before?.allowed_hosts ?? [],
            allow_mcp_servers: net.allow_mcp_servers ?? before?.allow_mcp_servers ?? false,
            allow_package_managers: net.allow_package_managers ?? before?.allow_package_managers ?? false,
          }
        : (net ?? config.networking),
    packages: packages
      ? {
          type: "packages",
          apt: [],
          cargo: packages.cargo ?? [],
          gem: packages.gem ?? [],
          go: packages.go ?? [],
          npm: packages.npm ?? [],
          pip: packages.pip ?? [],
        }
      : config.packages,
  };
  const { networking } = changed;
  if (networking.type === "limited" && !networking.allow_package_managers && setupOf(changed.packages))
    throw invalid("invalid_request", "config.packages: with limited networking, set allow_package_managers to true.");
  return changed;
}

type Reach = Pick<EnvironmentFields, "allowedDomains" | "otherHosts" | "setup">;

function reachOf({ networking, packages }: BetaCloudConfig): Reach {
  const setup = setupOf(packages);
  if (networking.type === "unrestricted") return { allowedDomains: undefined, otherHosts: "allow", setup };
  const allowedDomains = [...networking.allowed_hosts, ...(networking.allow_package_managers ? PACKAGE_HOSTS : [])];
  return { allowedDomains, otherHosts: "deny", setup };
}

export function fieldsOfConfig(config: BetaCloudConfig): EnvironmentFields {
  return { ...reachOf(config), annotations: { managedAgents: config } };
}

/** The runtime's fields are the truth, as the environment may have been made or edited elsewhere. */
export function configOf({ allowedDomains, otherHosts, setup, annotations }: EnvironmentFields = {}): BetaCloudConfig {
  const noted = changedConfig(OPEN_CONFIG, annotationsSchema.safeParse(annotations).data?.managedAgents);
  if (isDeepStrictEqual(reachOf(noted), { allowedDomains, otherHosts, setup })) return noted;
  const hosts = { allowed_hosts: allowedDomains ?? [], allow_mcp_servers: true, allow_package_managers: false };
  return otherHosts === "allow" ? OPEN_CONFIG : { ...OPEN_CONFIG, networking: { type: "limited", ...hosts } };
}
