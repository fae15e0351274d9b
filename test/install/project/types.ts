// A declaration that did not resolve would be `any`, and the examples would still compile. These lines would not.
import type { Run, RuntimeOptions } from "longrein";
import type { CompletionOptions } from "longrein/ai";
import type { RunEvent } from "longrein/client";
import type { Flow } from "longrein/flows";
import type { Pose } from "longrein/reachy";
import type { SDKMessage } from "longrein/sdk";
import type { Reply } from "longrein/testing";

// @ts-expect-error
export const status: Run["status"] = "asleep";
// @ts-expect-error
export const options: RuntimeOptions = { engines: { max: "many" } };
// @ts-expect-error
export const completion: CompletionOptions = { prompt: 1, cwd: "." };
// @ts-expect-error
export const event: RunEvent["type"] = "run.slept";
// @ts-expect-error
export const steps: Flow["steps"] = 1;
// @ts-expect-error
export const pose: Pose["head"] = 1;
// @ts-expect-error
export const message: SDKMessage["type"] = "letter";
// @ts-expect-error
export const reply: Reply = 1;
