import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../../test/support/scratch.js";
import { ProcessTable } from "./processes.js";

it("passes over the table of sockets only when the kernel counts none", () => {
  const folder = scratchFolder();
  const table = Object.assign(new ProcessTable(1), { folder });
  mkdirSync(join(folder, "1/net"), { recursive: true });
  writeFileSync(
    join(folder, "1/net/tcp"),
    "  sl  local_address rem_address   st\n   0: 0100007F:1F90 00000000:0000 0A\n",
  );
  expect([...table.listeners()]).toEqual([[8080, "127.0.0.1"]]);
  writeFileSync(join(folder, "1/net/sockstat"), "TCP: inuse 0 orphan 0\n");
  expect([...table.listeners()]).toEqual([]);
});
