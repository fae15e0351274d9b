// A support desk that is sold to two customers. Each is a tenant, with an agent, threads and a bill of its own.
// The desk's tools are client tools: they run here, beside the orders. The scripted model stands in for a real one:
// leave out `env` to use ANTHROPIC_API_KEY.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer, LongreinError } from "longrein";
import { type AgentFields, type Client, createClient } from "longrein/client";
import { startScriptedModel } from "longrein/testing";

interface Customer {
  tenant: string;
  client: Client;
  orders: Map<number, { status: string; dollars: number }>;
}

const byNumber = { type: "object", properties: { number: { type: "integer" } }, required: ["number"] } as const;
const SUPPORT: AgentFields = {
  tools: [],
  mcpServers: {},
  clientTools: [
    { name: "find_order", description: "Tells an order's status.", inputSchema: byNumber },
    { name: "refund", description: "Gives an order's price back.", inputSchema: byNumber },
  ],
  toolTiers: { refund: "confirm" },
};

const folder = await mkdtemp(join(tmpdir(), "longrein-desk-"));
const model = await startScriptedModel(
  ({ prompt, toolResults }) =>
    toolResults[0]?.text ?? {
      toolCalls: [{ name: prompt.includes("money") ? "refund" : "find_order", input: { number: 1042 } }],
    },
);
const env = { PATH: process.env.PATH, ...model.env };
const server = await createServer({ home: join(folder, "home"), workspacesRoot: folder, port: 0, env });
const operator = createClient({ baseUrl: server.url, token: server.token });

/** The tenant exists from its first token. All that is made with that token is the tenant's alone. */
async function signUp(tenant: string, systemPrompt: string, orders: Customer["orders"]): Promise<Customer> {
  const { token } = await operator.tokens.create({ name: "desk", tenant, scopes: ["admin"] });
  const client = createClient({ baseUrl: server.url, token });
  await client.agents.create({ name: "support", systemPrompt, ...SUPPORT });
  return { tenant, client, orders };
}

/** In a real desk a person answers, in the console or in a page of yours. */
async function approveRefunds({ tenant, client }: Customer, runId: string): Promise<void> {
  for await (const { type, payload } of client.runs.events(runId)) {
    if (type !== "approval.requested") continue;
    console.log(`A person at ${tenant} approves ${payload.toolName} ${JSON.stringify(payload.input)}.`);
    await client.approvals.answer(payload.approvalId, { decision: "approve" });
  }
}

async function ask(customer: Customer, userId: string, prompt: string): Promise<string> {
  const { tenant, client, orders } = customer;
  const { threadId } = await client.threads.create({ agent: "support", userId, metadata: { channel: "chat" } });
  const { runId } = await client.runs.create({ threadId, prompt });
  const orderOf = (number: unknown): { status: string; dollars: number } => {
    const order = orders.get(Number(number));
    if (!order) throw new Error("There is no such order.");
    return order;
  };
  const answered = client.runs.wait(runId, {
    tools: {
      find_order: ({ number }) => `Order ${number} is ${orderOf(number).status}.`,
      refund: ({ number }) => `Refunded $${orderOf(number).dollars}.`,
    },
  });
  const [run] = await Promise.all([answered, approveRefunds(customer, runId)]);
  console.log(`${tenant}, ${userId}: ${run.text ?? run.error?.message}`);
  return threadId;
}

try {
  const acme = await signUp("acme", "You help Acme's buyers.", new Map([[1042, { status: "shipped", dollars: 30 }]]));
  const globex = await signUp("globex", "Be brief.", new Map([[1042, { status: "being packed", dollars: 900 }]]));

  const acmesThread = await ask(acme, "ana", "Where is order 1042?");
  await ask(globex, "ben", "Where is order 1042?");
  await ask(acme, "ana", "I want my money back for order 1042.");

  await globex.client.threads.get(acmesThread).catch((error: unknown) => {
    console.log(`globex asks for a thread of acme's: ${error instanceof LongreinError ? error.code : error}`);
  });
  for (const { key, runs } of (await operator.usage({ groupBy: "tenant" })).items)
    console.log(`Runs to bill to ${key}: ${runs}`);
} finally {
  await server.close();
  await model.close();
  await rm(folder, { recursive: true });
}
