/** A secret that is read for each request, so that a change to it holds at once. */
export interface Vaulted {
  id: string;
  /** Undefined once it is gone. */
  read(): Promise<string | undefined>;
}

/** A variable whose stand-in is swapped for the secret on the way to `hosts`. It adds no header, and opens no host. */
export interface Swap extends Vaulted {
  as: string;
  hosts: readonly string[];
}

/** A secret that commands can use for the addresses under `url`, and never read. */
export type Credential = {
  url: string;
  /** The variable in which commands find a stand-in for it. */
  as?: string;
} & ({ token: string; username?: string } | (Vaulted & { username?: string }) | { fromGit: true });

export interface Mount {
  /** Absolute. It has the same path in the box. */
  path: string;
  writable: boolean;
}

export interface BoxLimits {
  /** Undefined when the operator has set none. */
  memoryMb: number | undefined;
  processes: number;
  /** For the thread's home and `/tmp` together. */
  diskMb: number;
}

/** What a thread's commands have, with every default filled in. */
export interface Environment {
  name: string;
  env: Readonly<Record<string, string>>;
  /** Its own, and those of `sandbox.allowedDomains`. */
  allowedDomains: readonly string[];
  /** The only entries, and credentials' hosts, that may lead to a private address. Undefined for all of them. */
  privateHosts?: readonly string[];
  credentials: readonly Credential[];
  swaps?: readonly Swap[];
  view: "machine" | "system";
  mounts: readonly Mount[];
  setup: string | undefined;
  limits: BoxLimits;
}

export const BUILT_IN_ENVIRONMENT: Environment = {
  name: "default",
  env: {},
  allowedDomains: [],
  credentials: [],
  view: "machine",
  mounts: [],
  setup: undefined,
  limits: { memoryMb: undefined, processes: 4096, diskMb: 20_480 },
};

export type { OperatorEnv } from "../network/operator-proxy.js";
