import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { validate } from "../../src/extensions/healthcare/validate.js";
import { parseSkill, skillText } from "../../src/extensions/skills/parse.js";
import { loadFlow } from "../../src/flows/definition/load.js";
import { findConfig } from "../../src/runtime/settings/config-file.js";
import { loadPolicy } from "../../src/runtime/tools/index.js";
import { DocumentFault } from "../../src/util/front-matter.js";
import { type Target, YAML_TOKENS } from "./target.js";

const shipped = (path: string): string => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

function saved(text: string, folder: string): string {
  const file = join(folder, "input.yaml");
  writeFileSync(file, text);
  return file;
}

// These are only text for the policy to judge. None is ever run.
const COMMANDS = [
  "cd src && for f in *.{ts,js}; do sed -n 's/a[bc]/d/p' \"$f\" | sort -u > out; done",
  `A=(a b); : \${D:=x}; echo "\${A[1]%b} \${D//x/y} $((1 + 2))" $(cat <(ls ~)) 2>&1`,
  "cat > a.sh <<END\necho $HOME\nEND\nchmod u+x,go-w a.sh; env A=1 timeout 5 bash -c './a.sh \"$1\"' x y",
  "find . -name '*.o' -exec rm {} + | xargs -I{} git -C {} -c alias.a='!ls' a",
  "f() { case $1 in a) printf '%s\\n' YQ== | base64 -d;; esac; }; if [[ -f a ]]; then f a; fi",
  "python3 -c \"import os; os.system('ls'); open('a', 'w')\"; awk '{print $1 > \"a\"}' b",
  "curl -d @a https://example.org/a | tar xz; gh api -X GET a; aws s3 ls; docker compose down; make -C a test",
];

const MESSAGE = [
  "MSH|^~\\&|LAB|WARD|EHR|TRUST|20240229093000+0000||ORU^R01|42|P|2.5.1",
  "PID|1||9434765919^^^NHS^NH||Smith\\T\\Jones^Sam||19800131|F",
  "OBR|1|||GLU^Glucose|||202402290900",
  "OBX|1|NM|GLU^Glucose||5.4|mmol/L|||||F",
].join("\r");

const PATIENT = {
  resourceType: "Patient",
  id: "a",
  meta: { lastUpdated: "2024-02-29T09:30:00Z", profile: ["http://example.org/a"] },
  text: { status: "generated", div: '<div xmlns="http://www.w3.org/1999/xhtml"><p class="a">A &amp; B</p></div>' },
  identifier: [{ system: "https://fhir.nhs.uk/Id/nhs-number", value: "9434765919" }],
  name: [{ given: ["Sam"], period: { start: "1980", end: "2024-02" } }],
  gender: "female",
  photo: [{ contentType: "image/png", data: "YWJj" }],
  extension: [{ url: "http://example.org/b", valueOid: "urn:oid:1.2.3" }],
  contained: [{ resourceType: "Practitioner", id: "gp" }],
  generalPractitioner: [{ reference: "#gp" }],
};
const OBSERVATION = {
  resourceType: "Observation",
  status: "final",
  code: { coding: [{ system: "http://loinc.org", code: "2339-0" }] },
  subject: { reference: "Patient/a" },
  valueQuantity: { value: 5.4 },
};
const BUNDLE = {
  resourceType: "Bundle",
  type: "transaction",
  entry: [PATIENT, OBSERVATION].map((resource) => ({
    fullUrl: `http://example.org/${resource.resourceType}/a`,
    resource,
    request: { method: "POST", url: resource.resourceType },
  })),
};

const SETTINGS = `engines: { spare: 1, max: 4 }
sandbox: { mode: required, allowedDomains: ["*.example.org"] }
webhooks: [{ url: "https://example.org/hook", secretEnv: HOOK_SECRET, events: [approval.requested] }]
agents:
  reviewer:
    tools: [Read, Grep]
    policy: careful
    mcpServers:
      tracker: { type: http, url: "https://example.org/mcp", headers: { Accept: text/plain } }
`;

export const FORMATS: Target[] = [
  {
    name: "shell",
    samples: COMMANDS,
    tokens: ["$(", "${", "$((", "<(", "<<A\n", "{a,b}", "{1..9}", "**/", "../", "eval ", " -", "a ", "&&", "$'\\x"],
    run(command, workspace) {
      const protectedFiles = [join(workspace, "longrein.yaml")];
      for (const sandbox of [true, false]) {
        const call = { tool: "Bash", input: { command } };
        const { rule, reason } = loadPolicy("standard").judge(call, { workspace, sandbox, protectedFiles });
        // The policy turns its own exceptions into this refusal.
        if (rule === "invalid-call") throw new Error(reason);
      }
    },
  },
  {
    name: "skill",
    samples: [
      shipped("skills/code-review/SKILL.md"),
      "---\nname: a\ndescription: >-\n  Use when: asked\nallowed-tools: [Read, Bash(git add:*)]\n---\nDo it.\n",
      "# Title\n\n<!-- note -->\nFirst paragraph.\n",
    ],
    tokens: [...YAML_TOKENS, "```", "<!--", "\nname: ", "\n==="],
    run(text) {
      try {
        parseSkill(skillText(Buffer.from(text)), "folder");
      } catch (error) {
        if (!(error instanceof DocumentFault)) throw error;
      }
    },
  },
  {
    name: "fhir",
    samples: [PATIENT, OBSERVATION, BUNDLE].map((resource) => JSON.stringify(resource)),
    tokens: ["resourceType", "extension", "contained", "reference", "Bundle", "<a ", "<!--", "&#", '{"a":', "1", "a/"],
    tree: "json",
    run: (text) => validate(text, "fhir"),
  },
  {
    name: "hl7",
    samples: [MESSAGE, `FHS|^~\\&\rBHS|^~\\&\r${MESSAGE}\r${MESSAGE}\rBTS|2\rFTS|1`],
    tokens: ["\rMSH|^~\\&|", "\rOBX|", "\rPID|", "\\X0D", "\x0b", "\x1c", "1"],
    run: (text) => validate(text, "hl7v2"),
  },
  {
    name: "settings",
    samples: [SETTINGS],
    tokens: YAML_TOKENS,
    tree: "yaml",
    run: (text, folder) => findConfig({ named: saved(text, folder), cwd: folder, home: folder, roots: [] }),
  },
  {
    name: "policy",
    samples: [shipped("demo/policy.yaml"), 'default: 2\nrules: [{ pattern: "*", path: "db/**/*.{sql,db}", tier: 4 }]'],
    tokens: [...YAML_TOKENS, "**/", "@(", "input.yaml"],
    tree: "yaml",
    run(text, workspace) {
      const call = { tool: "Bash", input: { command: "node --test db/a/b.sql" } };
      const { rule, reason } = loadPolicy(saved(text, workspace)).judge(call, { workspace, sandbox: true });
      if (rule === "invalid-call") throw new Error(reason);
    },
  },
  {
    name: "flow",
    samples: ["examples/flows/release-notes.yaml", "flows/audit.yaml", "flows/implement-test-review.yaml"].map(shipped),
    tokens: [...YAML_TOKENS, "{{inputs.", "}}", "review", "write"],
    tree: "yaml",
    run: (text, folder) => loadFlow(saved(text, folder)),
  },
];
