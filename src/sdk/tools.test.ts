import { expect, it } from "vitest";
import { z } from "zod";
import { createSdkMcpServer, tool } from "./index.js";

const half = tool("half", "Halves an even number.", { n: z.number().describe("Even") }, async ({ n }) => {
  if (n % 2) throw new Error(`${n} is odd.`);
  return { content: [{ type: "text", text: String(n / 2) }] };
});
const server = createSdkMcpServer({ name: "maths", tools: [half] });

it("lists and calls tools with no engine", async () => {
  expect(await server.listTools()).toMatchObject([
    { name: "half", inputSchema: { properties: { n: { type: "number", description: "Even" } }, required: ["n"] } },
  ]);
  expect(await server.callTool("half", { n: 4 })).toEqual({ content: [{ type: "text", text: "2" }] });
  expect(await createSdkMcpServer({ name: "empty" }).listTools()).toEqual([]);
});

it.each([
  ["half", { n: 3 }, "3 is odd."],
  ["half", { n: "4" }, "expected number"],
  ["double", {}, "not found"],
])("gives an error result for %s(%j)", async (name, args, text) => {
  expect(await server.callTool(name, args)).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining(text) }],
  });
});

it("refuses two tools of one name", () => {
  expect(() => createSdkMcpServer({ name: "maths", tools: [half, half] })).toThrow(/two tools named half/);
});
