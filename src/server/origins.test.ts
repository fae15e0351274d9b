import { expect, it } from "vitest";
import { requireAuthOffLoopback, requireKnownSource } from "./origins.js";

const settings = { host: "127.0.0.1", allowedHosts: ["Agents.example", "*.team.example"], allowedOrigins: [] };

it.each(["localhost:1", "LOCALHOST", "127.0.0.1:8082", "[::1]:8082", "agents.example:443", "a.team.example"])(
  "answers to %s",
  (host) => expect(() => requireKnownSource(settings, { host })).not.toThrow(),
);

it.each(["", "other.example", "localhost.other.example", "127.0.0.1.other.example", "myteam.example", "192.0.2.1"])(
  "does not answer to %j",
  (host) => expect(() => requireKnownSource(settings, { host })).toThrow(/allowedHosts/),
);

it("answers to any address, but to no other name, when it listens on every interface", () => {
  const open = { ...settings, host: "0.0.0.0" };
  expect(() => requireKnownSource(open, { host: "192.0.2.1:8082" })).not.toThrow();
  expect(() => requireKnownSource(open, { host: "other.example" })).toThrow(/allowedHosts/);
});

it("knows its own pages behind a proxy that ends TLS", () => {
  expect(() =>
    requireKnownSource(settings, { host: "agents.example", origin: "https://agents.example" }),
  ).not.toThrow();
});

it.each(["null", "", "http://localhost:3000", "http://other.example:8082"])("refuses the origin %j", (origin) => {
  expect(() => requireKnownSource(settings, { host: "localhost:8082", origin })).toThrow(/allowedOrigins/);
});

it.each(["0.0.0.0", "::", "192.0.2.1", "127.example"])("insists on a token on %s", (host) => {
  expect(() => requireAuthOffLoopback(host, true)).toThrow(/loopback/);
});
