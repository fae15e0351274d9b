import type { Options } from "./shell/options.js";

/** The sorts of thing that a call can do. A preset gives each a tier. */
export type Kind =
  | "forbidden"
  | "question"
  | "client"
  | "secret"
  | "risky"
  | "read"
  | "assist"
  | "recall"
  | "remember"
  | "edit"
  | "shell-read"
  | "shell-sandboxed"
  | "shell-unsandboxed"
  | "network-allowed"
  | "network"
  | "robot-move"
  | "robot-speak"
  | "robot-sense"
  | "unknown";

/** Every built-in rule: its kind, and what the model should do if the call does not run. */
const RULES = {
  "invalid-call": ["forbidden", "Correct the call and try again."],
  "too-complex": ["forbidden", "Split it into smaller commands, or write long text with the Write tool."],
  "wipe-system": ["forbidden", "Name only the files in the workspace that should change."],
  "privilege-escalation": ["forbidden", "Work without it, or ask the user to run the command."],
  "world-writable": ["forbidden", "Use a narrower mode, such as 755, 644 or u+x."],
  "device-write": ["forbidden", "Write to a file in the workspace instead."],
  "download-and-run": ["forbidden", "Save the download and read it first, or use a package manager."],
  "fork-bomb": ["forbidden", "It would exhaust the machine."],
  "outside-workspace": ["forbidden", "Use a path inside the workspace."],
  "longrein-home": ["forbidden", "Keep to paths that do not include it."],
  "protected-file": ["forbidden", "Ask the user to make this change."],
  "git-hooks": ["forbidden", "Ask the user to make this change."],
  "private-address": ["forbidden", "Only public http and https addresses can be reached."],

  question: ["question", ""],
  plan: ["question", ""],
  "settings-change": ["question", ""],
  "secret-file": ["secret", "Use an example file, such as .env.example, if that is enough."],
  push: ["risky", ""],
  "credentialed-write": ["risky", ""],
  publish: ["risky", ""],
  deploy: ["risky", ""],
  infrastructure: ["risky", ""],
  "remote-change": ["risky", ""],
  "send-data": ["risky", ""],
  "discard-history": ["risky", ""],
  "destroy-data": ["risky", ""],
  "git-settings": ["risky", ""],
  "hidden-script": ["risky", "Write the script to a file first, or spell its commands out."],
  "system-change": ["risky", ""],
  "change-outside-workspace": ["risky", "Keep changes inside the workspace."],

  "read-workspace": ["read", ""],
  "edit-workspace": ["edit", ""],
  "built-in-tool": ["assist", ""],
  "client-tool": ["client", ""],
  "memory-read": ["recall", ""],
  "memory-write": ["remember", ""],
  "read-only-command": ["shell-read", ""],
  "sandboxed-command": ["shell-sandboxed", ""],
  "unsandboxed-command": ["shell-unsandboxed", "There is no sandbox to contain it."],
  "unresolved-command": ["shell-unsandboxed", "There is no sandbox to contain it, so spell the command out."],
  "allowed-host": ["network-allowed", ""],
  "sandbox-host": ["assist", ""],
  "public-fetch": ["assist", ""],
  "unlisted-host": ["network", "The operator can add it to sandbox.allowedDomains."],
  "web-search": ["network", ""],
  "robot-move": ["robot-move", ""],
  "robot-speak": ["robot-speak", ""],
  "robot-sense": ["robot-sense", ""],
  "unknown-tool": ["unknown", ""],
} as const satisfies Record<string, readonly [Kind, string]>;

export type RuleName = keyof typeof RULES;

/** One fact about a call, before any policy has given it a tier. */
export interface Finding {
  rule: RuleName;
  kind: Kind;
  fact: string;
  advice: string;
}

export function finding(rule: RuleName, fact: string): Finding {
  const [kind, advice] = RULES[rule];
  return { rule, kind, fact, advice };
}

/** What a policy file's `command` is compared with. */
export interface Spellings {
  exact: string;
  /** Looser readings. A rule that matches only these may tighten the verdict, never loosen it. */
  similar: string[];
}

/** What a policy file's `path` is compared with. */
export interface NamedPath {
  /** Where it leads. */
  absolute: string;
  /** The same, relative to the workspace if it is in there. */
  name: string;
  /** Like `name`, before links are followed. */
  asWritten: string;
}

/** One git command of a shell line. */
export interface GitStep {
  folder: string;
  /** Such as `push`. */
  name: string;
  options: Options;
}

/** A part of a call that gets a tier of its own: a tool call is one, a shell line one per command and redirection. */
export interface Action {
  /** Empty for a wrapper such as `timeout`, which counts only where a rule names it. */
  findings: Finding[];
  command?: Spellings;
  paths?: NamedPath[];
  /** What the call is about, for a tool with `subjectOf`. */
  subject?: string | undefined;
  git?: GitStep;
}

const MAX_QUOTED_LENGTH = 120;

/** Puts a command or a path into a reason, on one short line. */
export function quote(text: string): string {
  const line = text.slice(0, MAX_QUOTED_LENGTH).replace(/[\s\p{Cc}]+/gu, " ");
  return `\`${line}${text.length > MAX_QUOTED_LENGTH ? "…" : ""}\``;
}
