// The scenario for the stock TypeScript client. It knows nothing of Longrein, and prints what it saw. client.py is its twin.
import { once } from "node:events";
import Anthropic, { toFile } from "@anthropic-ai/sdk";

const { REPOSITORY_URL, REPOSITORY_TOKEN, API_HOST, API_SECRET } = process.env;
const { beta } = new Anthropic();
const seen = {};

const environment = await beta.environments.create({
  name: "scenario",
  config: { type: "cloud", networking: { type: "limited", allowed_hosts: [API_HOST] } },
});
const agent = await beta.agents.create({
  name: "Analyst",
  model: "claude-sonnet-4-6",
  tools: [
    { type: "agent_toolset_20260401", configs: [{ name: "write", permission_policy: { type: "always_ask" } }] },
    { type: "custom", name: "exchange_rate", description: "The rate of a currency.", input_schema: { type: "object" } },
  ],
});
const vault = await beta.vaults.create({ display_name: "Ledger" });
await beta.vaults.credentials.create(vault.id, {
  auth: {
    type: "environment_variable",
    secret_name: "LEDGER_KEY",
    secret_value: API_SECRET,
    networking: { type: "limited", allowed_hosts: [API_HOST] },
  },
});
const file = await beta.files.upload({ file: await toFile(Buffer.from("month,total\nMay,7\n"), "sales.csv") });
const { id } = await beta.sessions.create({
  agent: agent.id,
  environment_id: environment.id,
  vault_ids: [vault.id],
  resources: [
    { type: "file", file_id: file.id, mount_path: "/sales.csv" },
    {
      type: "github_repository",
      url: REPOSITORY_URL,
      authorization_token: REPOSITORY_TOKEN,
      checkout: { type: "branch", name: "next" },
    },
  ],
});

const streamed = [];
const send = (event) => beta.sessions.events.send(id, { events: [event] });
const say = (text) => ({ type: "user.message", content: [{ type: "text", text }] });

/** Sends first and opens the stream second, as the SDK's examples do. */
async function turn(event, onPreview = async () => {}) {
  await send(event);
  let [previewed, said] = ["", null];
  for await (const each of await beta.sessions.events.stream(id, { event_deltas: ["agent.message"] })) {
    if (each.type === "event_delta") {
      previewed += each.delta.content.text;
      await onPreview();
    } else if (each.type !== "event_start" && each.type !== "session.usage") streamed.push(each.id);
    if (each.type === "agent.message") said = each.content[0].text;
    if (each.type === "session.status_idle") return { previewed, said, stop: each.stop_reason };
  }
  throw new Error("The stream ended in the middle of a turn.");
}

seen.greeting = await turn(say("Greet me."));
seen.survey = (await turn(say("Look around."))).said;
const [asked] = (await turn(say("Write the report."))).stop.event_ids;

console.log("waiting");
await once(process.stdin, "data");

seen.statusAfterKill = (await beta.sessions.retrieve(id)).status;
const [call] = (await turn({ type: "user.tool_confirmation", tool_use_id: asked, result: "allow" })).stop.event_ids;
seen.rate = (
  await turn({ type: "user.custom_tool_result", custom_tool_use_id: call, content: [{ type: "text", text: "11.5" }] })
).said;
seen.outputs = {};
for await (const output of beta.files.list({ scope_id: id }))
  seen.outputs[output.filename] = await (await beta.files.download(output.id)).text();
seen.interrupted = await turn(say("Talk for ever."), () => send({ type: "user.interrupt" }));

const history = [];
for await (const event of beta.sessions.events.list(id, { limit: 7 }))
  if (event.type !== "session.usage") history.push(event);
seen.history = history.map(({ type }) => type);
seen.streamMatchesHistory = streamed.join() === history.map((event) => event.id).join();
seen.archived = (await beta.sessions.archive(id)).archived_at !== null;
console.log(JSON.stringify(seen));
process.stdin.destroy();
