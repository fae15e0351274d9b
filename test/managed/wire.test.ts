// What every route of the Managed Agents door has in common.
import Anthropic from "@anthropic-ai/sdk";
import { expect, it } from "vitest";
import { rawRequest, startTestServer } from "../support/server.js";

it("takes either client's key, and refuses in the API's own shape", async () => {
  const { url, token } = await startTestServer();
  const client = (apiKey: string) => new Anthropic({ baseURL: url, apiKey, authToken: null, maxRetries: 0 });

  const refusal = await client(token)
    .beta.memoryStores.list()
    .catch((error) => error);
  expect(refusal).toBeInstanceOf(Anthropic.BadRequestError);
  expect(refusal.error).toEqual({
    type: "error",
    error: {
      type: "invalid_request_error",
      message: "Longrein does not support memory stores.",
      details: { error_code: "not_supported" },
    },
    request_id: refusal.requestID,
  });
  await expect(client("wrong").beta.memoryStores.list()).rejects.toBeInstanceOf(Anthropic.AuthenticationError);

  const answers = await Promise.all([
    rawRequest(url, "PUT", "/v1/anything?beta=true", { "x-api-key": token }),
    rawRequest(url, "GET", "/v1/agents"),
    rawRequest(url, "GET", "/v1/agents", { "x-api-key": token, host: "elsewhere.example" }),
  ]);
  expect(answers.map(({ status, headers, json }) => [status, headers["content-type"], json().error.type])).toEqual([
    [400, "application/json", "invalid_request_error"],
    [401, "application/json", "authentication_error"],
    [403, "application/json", "permission_error"],
  ]);
  expect(answers[0].json().error.message).toContain("PUT /v1/anything");
});
