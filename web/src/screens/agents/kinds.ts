import type { EnvironmentSummary } from "../../../../src/client/index.js";
import type { DefinitionsApi } from "../../../../src/protocol/definitions.js";
import { client } from "../../api/client.js";

export type Fields = Record<string, unknown>;

/** An agent or an environment, as far as they are alike. One of the settings has only its name. */
export type Listed = Omit<EnvironmentSummary, "definition"> & {
  definition?: Fields & { displayName?: string; description?: string };
};

/** A field that has a control of its own. The others are edited together, as JSON. */
export interface FieldSpec {
  name: string;
  label: string;
  /** How its text is read. */
  as: "text" | "prose" | "list" | "number";
  hint?: string;
  rows?: number;
  mono?: boolean;
}

export interface Kind {
  noun: "agent" | "environment";
  title: string;
  path: string[];
  description: string;
  api: DefinitionsApi<Fields, Listed, Listed>;
  /** Each inner list is one row of the form. */
  fields: FieldSpec[][];
  /** What the JSON is usually for. */
  others: string;
}

const LABELS: FieldSpec[] = [
  { name: "displayName", label: "Display name", as: "text" },
  { name: "description", label: "Description", as: "text" },
];

export const AGENTS: Kind = {
  noun: "agent",
  title: "Agents",
  path: ["agents"],
  description: "A prompt, a model, tools and a policy, under one name. A thread keeps the version that it began with.",
  api: client.agents,
  fields: [
    LABELS,
    [{ name: "systemPrompt", label: "System prompt", as: "prose", rows: 8 }],
    [
      { name: "model", label: "Model", as: "text", hint: "Such as sonnet, opus or haiku." },
      { name: "policy", label: "Policy", as: "text", hint: "careful, standard or trusting." },
      { name: "environment", label: "Environment", as: "text", hint: "What its commands have." },
      { name: "maxTurns", label: "Turns in a run", as: "number", hint: "A number, or unlimited." },
    ],
    [{ name: "tools", label: "Tools", as: "list", mono: true, hint: "Such as Read, Bash, WebFetch; or none." }],
  ],
  others: "mcpServers, clientTools, toolTiers, skills, memory, effort, maxBudgetUsd or metadata",
};

export const ENVIRONMENTS: Kind = {
  noun: "environment",
  title: "Environments",
  path: ["agents", "environments"],
  description: "What a thread's commands have: hosts, variables, limits and a script that prepares them.",
  api: client.environments,
  fields: [
    LABELS,
    [
      {
        name: "setup",
        label: "Set-up script",
        as: "prose",
        rows: 4,
        mono: true,
        hint: "Runs before the first command.",
      },
    ],
    [
      { name: "allowedDomains", label: "Allowed hosts", as: "list", mono: true, hint: "Such as pypi.org; or none." },
      { name: "otherHosts", label: "Other public hosts", as: "text", hint: "ask, allow or deny." },
    ],
  ],
  others: "env, limits, view or metadata",
};
