import { randomBytes } from "node:crypto";
import { z } from "zod";
import type { ModelRequest, Reply } from "../../src/testing/index.js";
import type { Dice } from "./dice.js";
import { type Act, answerFor, callsOf, markerPrefix, promptFor, subJobOf } from "./jobs.js";

export const CLIENT_TOOL = "look_up";
const CHUNK_DELAY_MS = 10;
/** The engine's longest. After its usual two minutes it would move a command that is held up to the background. */
const COMMAND_TIMEOUT_MS = 600_000;

const blockSchema = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().optional(),
  content: z.unknown().optional(),
});
const asBlocks = z.string().transform((text): Block[] => [{ type: "text", text }]);
const messagesSchema = z.array(z.object({ role: z.string(), content: z.union([asBlocks, z.array(blockSchema)]) }));
type Block = z.infer<typeof blockSchema>;
type DetailedReply = Exclude<Reply, string>;

/** What one request showed the model. */
export interface Sighting {
  at: number;
  job: string;
  /** Those of all the prompts in the conversation. */
  jobs: string[];
  results: Map<string, { isError: boolean; text: string }>;
  hasSubagentsReport: boolean;
  tellsOfLostServer: boolean;
  /** What the API would take, but should not be there. */
  flaws: string[];
}

export const tellsOfLostServer = (text: string): boolean => /were lost, because.{0,200}serve\.mjs/.test(text);

export function readRequest({ body }: ModelRequest): Sighting {
  const messages = messagesSchema.parse(body.messages);
  const blocks = messages.flatMap(({ content }) => content);
  const results: Sighting["results"] = new Map();
  for (const { tool_use_id: id, is_error, content } of blocks)
    if (id) results.set(id, { isError: is_error === true, text: JSON.stringify(content) });
  const jobs = blocks.flatMap(({ text }) => /Please do (job\w+)\./.exec(text ?? "")?.slice(1) ?? []);
  const flaws = blocks.some(({ text }) => text === "No response requested.")
    ? ["the engine has spoken for the model"]
    : [];
  if (new Set(jobs).size < jobs.length) flaws.push(`a prompt is there twice (${jobs.join(", ")})`);
  const job = jobs.at(-1) ?? "no job";
  const told = JSON.stringify(messages.filter(({ role }) => role !== "assistant"));
  const hasSubagentsReport = told.includes(answerFor(subJobOf(job)));
  return { at: Date.now(), job, jobs, results, hasSubagentsReport, tellsOfLostServer: tellsOfLostServer(told), flaws };
}

function streamed(text: string): DetailedReply {
  // Thinking is bound to all that came before it, so a history that recovery has rewritten is refused.
  return { thinking: `Next: ${text}`, text: text.split(/(?<= )/), chunkDelayMs: CHUNK_DELAY_MS };
}

function callFor(job: string, act: Act, id: string): NonNullable<DetailedReply["toolCalls"]>[number] {
  if (act === "client") return { id, name: CLIENT_TOOL, input: { id } };
  if (act === "agent" || act === "helper") {
    const input = { description: "Help", prompt: promptFor(subJobOf(job)), run_in_background: act === "helper" };
    return { id, name: "Agent", input };
  }
  const push = act === "push" ? ` && git push -q origin HEAD:refs/heads/${id}` : "";
  return { id, name: "Bash", input: { command: `bash act.sh ${act} ${id}${push}`, timeout: COMMAND_TIMEOUT_MS } };
}

/**
 * The reply depends only on the request, and is never the same twice: asked again for a call that it has already made,
 * the model gives it a new marker. So the runtime cannot pass by relying on the model to repeat itself.
 */
export function replyTo({ job, results, hasSubagentsReport }: Sighting, dice: Dice): Reply {
  const calls = callsOf(job);
  const done = [...results.keys()].filter((id) => id.startsWith(markerPrefix(job))).length;
  if (done >= calls.length)
    return streamed(calls.includes("helper") && !hasSubagentsReport ? "I wait for my helper." : answerFor(job));
  const toolCalls = calls.slice(done, done + (dice(job, done, "batch") < 0.35 ? 2 : 1)).map((call, offset) => {
    const act = call !== "work" ? call : dice(job, done + offset, "act") < 0.6 ? "ask" : "free";
    return callFor(job, act, `${markerPrefix(job)}${done + offset}_${act}_${randomBytes(6).toString("hex")}`);
  });
  return { ...streamed(`I will now make call ${done} of this job.`), toolCalls };
}
