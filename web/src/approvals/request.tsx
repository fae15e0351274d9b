import type { ReactElement } from "react";
import type { PendingApproval } from "../../../src/client/index.js";
import { planIn } from "../../../src/protocol/controls.js";
import { describePush } from "../../../src/util/describe-push.js";
import { Notice } from "../components/states.js";
import { CodeBlock } from "../content/code.js";
import { Patch } from "../content/diff.js";
import { revealed } from "../content/unseen.js";
import { textOf } from "../conversation/tools.js";
import { relativeTo } from "../lib/format.js";
import { PlanView } from "./plan-form.js";

/** Exactly what would run. */
export function Request({ approval, folder }: { approval: PendingApproval; folder: string }): ReactElement {
  const { toolName, input, diff, pushes = [] } = approval;
  const plan = planIn(approval);
  if (plan) return <PlanView plan={plan} />;
  if (diff) {
    const path = relativeTo(folder, textOf(input.file_path));
    return (
      <div className="card rows">
        <code className="list-row compact verbatim">{revealed(path)}</code>
        <Patch patch={revealed(diff)} path={path} />
      </div>
    );
  }
  const { command, description: _description, ...rest } = input;
  const isCommand = toolName === "Bash" && typeof command === "string";
  const code = isCommand ? command : JSON.stringify(input, null, 2);
  const shown = revealed(code);
  return (
    <>
      <CodeBlock wrap language={isCommand ? "bash" : "json"} code={shown} />
      {shown !== code && <Notice tone="warning">This call holds invisible characters, shown as ⟨U+…⟩.</Notice>}
      {pushes.map(describePush).map((push) => (
        <code key={push} className="verbatim">
          {revealed(push)}
        </code>
      ))}
      {isCommand && Object.keys(rest).length > 0 && (
        <code className="muted verbatim">{revealed(JSON.stringify(rest))}</code>
      )}
    </>
  );
}
