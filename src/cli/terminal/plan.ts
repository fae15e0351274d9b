import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ApprovalAnswer } from "../../protocol/approvals.js";
import { MAX_PLAN_LENGTH } from "../../protocol/controls.js";
import { removeFolder } from "../../util/remove-folder.js";
import { decodeText, shellWord } from "../../util/text.js";
import type { Keyboard } from "./keyboard.js";
import { note, warn } from "./output.js";
import { indent, paint, visible } from "./text.js";

/** The text as the person's editor leaves it. */
async function edit(text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  const folder = await mkdtemp(join(tmpdir(), "longrein-plan-"));
  try {
    const file = join(folder, "plan.md");
    await writeFile(file, `${text}\n`);
    // The variable may hold options too, and stdout may not be the terminal.
    const [status] = await once(spawn(`${editor} ${shellWord(file)}`, { shell: true, stdio: [0, 2, 2] }), "close");
    if (status === 0)
      return decodeText(await readFile(file))
        .replaceAll("\r\n", "\n")
        .trim();
    warn(`${editor} failed, so the plan is as it was. Set EDITOR to the editor that you use.`);
    return text;
  } finally {
    await removeFolder(folder);
  }
}

/** Puts a plan to the person, who may edit it first. */
export async function askPlan(proposed: string, keyboard: Keyboard, signal: AbortSignal): Promise<ApprovalAnswer> {
  let plan = proposed.trim();
  const show = (heading: string): void => note(`${paint("yellow", heading)}\n${indent(visible(plan))}`);
  show("The agent proposes this plan. Nothing has been changed.");
  note(paint("dim", "y: carry it out; e: edit it first; n: keep planning, and any words after it say what to change"));
  for (;;) {
    const line = (await keyboard.read(paint("bold", "Accept the plan? [y/e/n] "), { signal }))?.trim() ?? "n";
    const refusal = /^no?(?:[\s,.:;]+(.*))?$/is.exec(line);
    if (refusal) return { decision: "deny", reason: refusal[1] || undefined };
    if (/^e(dit)?$/i.test(line)) {
      plan = (await edit(plan)) || plan;
      show("The plan is now:");
    } else if (/^y(es)?$/i.test(line)) {
      if (plan.length <= MAX_PLAN_LENGTH)
        return { decision: "approve", input: plan === proposed.trim() ? undefined : { plan } };
      warn(`A plan may have ${MAX_PLAN_LENGTH} characters, and this has ${plan.length}. Edit it again.`);
    }
  }
}
