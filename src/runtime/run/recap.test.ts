import { expect, it } from "vitest";
import { Recap } from "./recap.js";

it("takes a notice as heard only once the main agent has a result from a later turn", () => {
  const recap = new Recap();
  const apply = (type, payload, parentToolId?) => recap.apply({ type, payload, parentToolId });
  const isRecentAfter = (toolId, result = {}, parentToolId?) => {
    apply("ui.tool.call", { toolId, toolName: "Bash", input: {} }, parentToolId);
    apply("ui.tool.result", { toolId, output: "", isError: false, ...result }, parentToolId);
    return recap.isRecentNotice("Lost.");
  };
  apply("ui.iteration", { current: 1 });
  apply("run.notice", { message: "Lost." });
  expect(isRecentAfter("of the same turn")).toBe(true);
  apply("ui.iteration", { current: 2 });
  expect(isRecentAfter("cut short", { outcomeUnknown: true })).toBe(true);
  // The gate logs these two, and the engine may die before it hears of them.
  expect(isRecentAfter("of a client", { answeredBy: "admin" })).toBe(true);
  apply("ui.tool.call", { toolId: "denied", toolName: "Bash", input: {} });
  apply("ui.tool.blocked", { toolId: "denied", reason: "No." });
  expect(recap.isRecentNotice("Lost.")).toBe(true);
  for (const step of ["first", "second"]) expect(isRecentAfter(step, {}, "a subagent")).toBe(true);
  expect(isRecentAfter("later")).toBe(false);
});
