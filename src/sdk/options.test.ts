import { expect, it } from "vitest";
import { toUpstreamOptions } from "./options.js";

it.each([{ resume: "id" }, { continue: true }])("makes the bundled engine wait for its hooks with %j", (options) => {
  expect(toUpstreamOptions(options).extraArgs).toEqual({ "await-initialize": null });
});

it("keeps settings off the command line, except for an engine that may be too old", () => {
  expect(toUpstreamOptions({}).settingsDelivery).toBe("initialize");
  expect(toUpstreamOptions({ cliPath: "old", resume: "id" })).toMatchObject({
    settingsDelivery: "argv",
    extraArgs: undefined,
  });
});
