import { expect, it, vi } from "vitest";
import { Forwarders } from "./forwarders.js";
import { PROXY } from "./paths.js";

it("starts a forwarder once, and looks ever more rarely while it is slow to listen", async () => {
  const listensAt = performance.now() + 300;
  const table = { listeners: vi.fn(() => new Map(performance.now() < listensAt ? [] : [[PROXY.port, "127.0.0.1"]])) };
  const supervisor = { join: vi.fn() };
  await new Forwarders(supervisor, table, "", { proxySocket: "proxy.sock", loopbackPorts: [] }).open();
  expect(performance.now()).toBeGreaterThanOrEqual(listensAt);
  expect(supervisor.join).toHaveBeenCalledOnce();
  expect(table.listeners.mock.calls.length).toBeLessThan(50);
});
