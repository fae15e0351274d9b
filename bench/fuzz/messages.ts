// What clients, editors and the model send, read without a server.
import { equal, ok } from "node:assert/strict";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { promptIn } from "../../src/cli/acp/prompt.js";
import { piecesOf } from "../../src/engine/file-notes.js";
import { deploymentCreateSchema } from "../../src/extensions/managed/wire/deployments.js";
import { sessionCreateSchema } from "../../src/extensions/managed/wire/sessions.js";
import { credentialCreateSchema } from "../../src/extensions/managed/wire/vaults.js";
import { isRecord } from "../../src/protocol/errors.js";
import { parseRequest } from "../../src/protocol/parse.js";
import { outputContract } from "../../src/runtime/tools/structured-output.js";
import { shellWord } from "../../src/util/text.js";
import { completableAt, readTyped } from "../../src/util/typed-controls.js";
import { asJson, jsonIn, type Target } from "./target.js";

const text = z.string();
/** The protocol's library has checked this much before a prompt gets to Longrein. */
const blocksSchema: z.ZodType<ContentBlock[]> = z.array(
  z.union([
    z.object({ type: z.literal("text"), text }),
    z.object({ type: z.literal("image"), mimeType: text, data: text }),
    z.object({ type: z.literal("resource_link"), name: text, uri: text }),
    z.object({ type: z.literal("resource"), resource: z.object({ uri: text, text }) }),
  ]),
);

export const MESSAGES: Target[] = [
  {
    name: "acp-prompt",
    samples: asJson([
      { type: "text", text: "Fix" },
      { type: "resource_link", name: "a", uri: "file:///work/a%20b.ts#L1" },
      { type: "resource", resource: { uri: "file:///work/c.ts", text: "A" } },
      { type: "image", mimeType: "image/png", data: "YWJj" },
    ]),
    tokens: ["%2f", "%", "%00", "../", "//", "text/"],
    tree: "json",
    run: (given) => promptIn(parseRequest(blocksSchema, jsonIn(given)), "/work"),
  },
  {
    name: "json-schema",
    samples: asJson({
      schema: {
        type: "object",
        properties: { a: { type: "string", pattern: "^(a+)b$", format: "email" }, b: { $ref: "#/$defs/b" } },
        $defs: { b: { type: "array", uniqueItems: true, items: { anyOf: [{ type: "number" }, { $ref: "#" }] } } },
      },
      answer: { a: "a".repeat(50), b: [1, { a: "ab" }] },
    }),
    tokens: ["+", "(a*)*", "$ref", "$id", "$schema", "#", "allOf", "#/$defs/b", "not"],
    tree: "json",
    deadlines: 2,
    async run(given) {
      const input = jsonIn(given);
      if (!isRecord(input) || !isRecord(input.schema) || !isRecord(input.answer)) return;
      await (await outputContract(input.schema)).tool.call(input.answer, new AbortController().signal);
    },
  },
  {
    // These name addresses that a server would reach for, so they go no further than their schemas.
    name: "v1-addresses",
    samples: asJson(
      {
        agent: "a",
        environment_id: "b",
        resources: [
          {
            type: "github_repository",
            url: "https://forge.test/a/b",
            authorization_token: "a",
            mount_path: "/workspace/b",
          },
        ],
      },
      { display_name: "A", auth: { type: "static_bearer", token: "a", mcp_server_url: "https://mcp.test/a" } },
      {
        name: "A",
        agent: "a",
        environment_id: "b",
        schedule: { type: "cron", expression: "0 3 * * *", timezone: "UTC" },
        initial_events: [{ type: "user.message", content: [{ type: "text", text: "Go" }] }],
      },
    ),
    tokens: ["/", "../", "://", "@", "type", "file"],
    tree: "json",
    run(given) {
      for (const schema of [sessionCreateSchema, credentialCreateSchema, deploymentCreateSchema])
        schema.safeParse(jsonIn(given));
    },
  },
  {
    name: "typed",
    samples: ["/plan fix @src/a", "/model opus", '//turns 5 @"a b', "It's `a` $b"],
    tokens: ["/", " ", "@", "(@", "'", "\n", "\u{1F600}"],
    run(given) {
      readTyped(given, {});
      completableAt(given);
      equal(piecesOf(given).join(""), given);
      // As POSIX reads a word, so that no shell has to be given one.
      const parts = [...shellWord(given).matchAll(/'([^']*)'|\\(')|([\w@%+=:,./-]+)|./gs)];
      ok(parts.map(([, quoted, mark, plain]) => quoted ?? mark ?? plain).join("") === given, "The quoting leaks.");
    },
  },
];
