import { useQuery } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import type { Verdict } from "../../../src/client/index.js";
import { describeApprovers } from "../../../src/protocol/approvers.js";
import { client } from "../api/client.js";
import { useDefaultAgent, useDefaultFolder } from "../api/defaults.js";
import { useAgents, useInfo } from "../api/queries.js";
import { TIER_LOOKS } from "../components/badge.js";
import { Button } from "../components/button.js";
import { Select, TextField } from "../components/fields.js";
import { Page } from "../components/page.js";
import { AgentPicker, WorkspacePicker } from "../components/pickers.js";
import { Sentence } from "../components/sentence.js";
import { Failure, Notice } from "../components/states.js";
import { useSettled } from "../lib/hooks.js";

const TOOLS = {
  Bash: {
    field: "command",
    label: "Command",
    examples: ["npm test", "git push origin main", "cat .env", "sudo make install"],
  },
  Read: { field: "file_path", label: "Path", examples: ["README.md", ".env", "/etc/hosts"] },
  Write: { field: "file_path", label: "Path", examples: ["src/index.ts", ".git/hooks/pre-commit"] },
  WebFetch: { field: "url", label: "URL", examples: ["https://example.org", "http://localhost:3000"] },
};

const TOOL_OPTIONS = [
  { value: "Bash", label: "Run command" },
  { value: "Read", label: "Read a file" },
  { value: "Write", label: "Write a file" },
  { value: "WebFetch", label: "Fetch a page" },
] as const;

function VerdictCard({ verdict: { tier, reason, rule, approvers } }: { verdict: Verdict }): ReactElement {
  const who = describeApprovers({ approvers });
  const { tone, meaning } = TIER_LOOKS[tier];
  return (
    <section className={`card padded stack tight verdict tone-${tone}`}>
      <h2>{meaning}</h2>
      <p>
        <Sentence text={reason} />
      </p>
      <dl className="facts">
        <dt>Tier</dt>
        <dd>{tier}</dd>
        <dt>Rule</dt>
        <dd>
          <code>{rule}</code>
        </dd>
        {who && <dt>Who</dt>}
        {who && <dd>{who}</dd>}
      </dl>
    </section>
  );
}

export default function Policy(): ReactElement {
  const info = useInfo().data;
  const [tool, setTool] = useState<keyof typeof TOOLS>("Bash");
  const [chosenAgent, setAgent] = useState<string>();
  const [chosenFolder, setWorkingDirectory] = useState<string>();
  const agent = useDefaultAgent(chosenAgent);
  const workingDirectory = useDefaultFolder(chosenFolder);
  const [text, setText] = useState("");
  const { field, label, examples } = TOOLS[tool];
  const policy = useAgents().data?.find(({ name }) => name === agent)?.policy;

  const settled = useSettled(text, 150);
  const question = { tool, agent, workingDirectory, input: { [field]: settled } };
  const verdict = useQuery({
    queryKey: ["policy", question],
    queryFn: () => client.policy.check(question),
    enabled: settled.trim() !== "",
    // A verdict is only ever shown for the question that is on the screen, as it was answered just now.
    gcTime: 0,
  });
  const asked = text.trim() !== "" && text === settled;

  return (
    <Page title="Policy" description="See what would happen if an agent tried something. Nothing is run.">
      <div className="card padded stack">
        <div className="filters">
          <Select label="Action" options={TOOL_OPTIONS} value={tool} onChange={setTool} />
          <AgentPicker value={agent} onChange={setAgent} />
          <WorkspacePicker value={workingDirectory} onChange={setWorkingDirectory} />
        </div>
        <TextField mono label={label} rows={2} value={text} onChange={setText} />
        <div className="row">
          <small>Try</small>
          {examples.map((example) => (
            <Button key={example} small onClick={() => setText(example)}>
              <code>{example}</code>
            </Button>
          ))}
        </div>
      </div>
      {asked && <Failure error={verdict.error} retry={verdict.refetch} />}
      <div role="status">{asked && verdict.isSuccess && <VerdictCard verdict={verdict.data} />}</div>
      {info && (
        <Notice tone={info.sandbox.on ? "neutral" : "warning"}>
          {policy && `This agent's policy is ${policy}. `}
          {info.sandbox.on
            ? "Commands run in a sandbox, which holds even where the policy cannot see into a script."
            : `There is no sandbox, so the policy asks more often. ${info.sandbox.reason}`}
        </Notice>
      )}
    </Page>
  );
}
