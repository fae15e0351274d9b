import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it } from "vitest";
import { Signals } from "./signals.js";

it("tells a later listener of each signal in order, on the next turn or as it unsubscribes, and never after", async () => {
  const signals = new Signals();
  const heard = [];
  const unsubscribe = signals.subscribeLater(({ threadId }, fromElsewhere) => heard.push([threadId, fromElsewhere]));
  signals.publish({ kind: "thread", threadId: "a" });
  signals.deliver({ kind: "thread", threadId: "b" });
  await Promise.resolve();
  expect(heard).toEqual([]);
  await nextTurn();
  expect(heard.splice(0)).toEqual([
    ["a", false],
    ["b", true],
  ]);

  signals.publish({ kind: "thread", threadId: "c" });
  unsubscribe();
  expect(heard.splice(0)).toEqual([["c", false]]);
  signals.publish({ kind: "thread", threadId: "d" });
  await nextTurn();
  expect(heard).toEqual([]);
});
