import { expect, it } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { readMcpFile } from "./mcp-file.js";

const servers = {
  local: { command: "server", args: ["--fast"], timeout: 5 },
  remote: { type: "http", url: "http://127.0.0.1/" },
};
const text = JSON.stringify({ mcpServers: servers }, null, 2);
const read = (content) => readMcpFile("mcp.json", scratchFolder({ "mcp.json": content }));

it.each([
  ["as the engine writes it", text],
  ["without the outer key", JSON.stringify(servers)],
  ["with a byte-order mark and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n\r\n`],
  ["in UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le")],
])("reads a file %s", (_how, content) => {
  expect(read(content)).toEqual(servers);
});

it.each([
  ["{", /mcp\.json cannot be used/],
  ['{"mcpServers": {"local": {}}}', /local\.command/],
  ['{"local": {"type": "pigeon"}}', /local\.type/],
])("says what is wrong with %s", (content, expected) => {
  expect(() => read(content)).toThrow(expected);
});
