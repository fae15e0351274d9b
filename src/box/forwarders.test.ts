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

it("reads the kernel's table only while something besides the forwarders may listen, or one has gone", async () => {
  const listening = new Map([[PROXY.port, "127.0.0.1"]]);
  const processes = [];
  const table = { listeners: vi.fn(() => listening), countSockets: () => listening.size, marked: () => processes };
  const supervisor = { join: vi.fn(() => listening.set(PROXY.port, "127.0.0.1")) };
  const forwarders = new Forwarders(supervisor, table, "", { proxySocket: "proxy.sock", loopbackPorts: [] });
  await forwarders.open();
  table.listeners.mockClear();
  expect(forwarders.ports()).toEqual([]);
  expect(table.listeners).not.toHaveBeenCalled();

  // A command kills the forwarder and starts a server, which leaves the count as it was.
  listening.clear();
  listening.set(8080, "127.0.0.1");
  processes.push({ pid: 7, mark: 1 });
  expect(forwarders.ports()).toEqual([8080]);
  await forwarders.open();
  expect(supervisor.join).toHaveBeenCalledOnce();
});
