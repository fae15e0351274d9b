import { z } from "zod";
import {
  automationFieldsSchema,
  automationRequestSchema,
  automationSchema,
  firingQuerySchema,
  firingSchema,
  receiptSchema,
  savedAutomationSchema,
} from "../../protocol/automations.js";
import { pageOf, pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import type { Door } from "../../server/door.js";
import { openRoute, route } from "../../server/route.js";
import type { ServedExtension } from "../extension.js";
import { MAX_DELIVERY_BYTES, receive } from "./deliveries.js";
import { Driver } from "./driver.js";

const automation = automationSchema.meta({ id: "Automation" });
const saved = savedAutomationSchema.meta({ id: "SavedAutomation" });
const firing = firingSchema.meta({ id: "Firing" });
const runHeaders = z.object({
  "idempotency-key": z.string().optional().describe("Repeating a request with the same key gives the same firing."),
});
const path = "/automations/{name}";

function keepingRoutes(door: Door): void {
  route(
    door,
    {
      id: "listAutomations",
      method: "get",
      path: "/automations",
      summary: "List automations, the newest first",
      query: pageQuerySchema,
      answer: pageOf(automation),
    },
    ({ api, query }) => api.automations.list(query()),
  );
  route(
    door,
    {
      id: "createAutomation",
      method: "post",
      path: "/automations",
      summary: "Make an automation, which has the caller's rights",
      body: automationRequestSchema,
      status: 201,
      answer: saved,
    },
    async ({ api, body }) => api.automations.create(await body()),
  );
  route(
    door,
    { id: "getAutomation", method: "get", path, summary: "Show an automation and its next times", answer: automation },
    ({ api, param }) => api.automations.get(param("name")),
  );
  route(
    door,
    {
      id: "updateAutomation",
      method: "put",
      path,
      summary: "Replace an automation's fields",
      body: automationFieldsSchema,
      answer: saved,
    },
    async ({ api, param, body }) => api.automations.update(param("name"), await body()),
  );
  route(
    door,
    { id: "deleteAutomation", method: "delete", path, summary: "Delete an automation, and keep its threads" },
    ({ api, param }) => api.automations.delete(param("name")),
  );
  route(
    door,
    {
      id: "pauseAutomation",
      method: "post",
      path: `${path}/pause`,
      summary: "Pause an automation",
      answer: automation,
    },
    ({ api, param }) => api.automations.pause(param("name")),
  );
  route(
    door,
    {
      id: "resumeAutomation",
      method: "post",
      path: `${path}/resume`,
      summary: "Resume an automation",
      answer: automation,
    },
    ({ api, param }) => api.automations.resume(param("name")),
  );
}

function firingRoutes(door: Door, driver: () => Driver | undefined): void {
  const wake = (): void => driver()?.wake();
  route(
    door,
    {
      id: "listAutomationRuns",
      method: "get",
      path: `${path}/runs`,
      summary: "List an automation's firings, the newest first",
      query: firingQuerySchema,
      answer: pageOf(firing),
    },
    ({ api, param, query }) => api.automations.runs(param("name"), query()),
  );
  route(
    door,
    {
      id: "runAutomation",
      method: "post",
      path: `${path}/runs`,
      summary: "Fire an automation now",
      headers: runHeaders,
      status: 202,
      answer: firing,
    },
    ({ api, param, request }) => {
      const idempotencyKey = parseRequest(runHeaders, request.headers)["idempotency-key"];
      return api.automations.run(param("name"), { idempotencyKey }).finally(wake);
    },
  );
  openRoute(
    door,
    {
      id: "triggerAutomation",
      method: "post",
      path: `${path}/trigger`,
      summary: "Take a webhook's or a forge's delivery, which needs a signature and no token",
      upload: "application/json",
      status: 202,
      answer: receiptSchema,
    },
    async ({ param, request, bytes }) => {
      await driver()?.prepared();
      const receipt = await receive(door.core, param("name"), async () => ({
        headers: request.headers,
        body: await bytes(MAX_DELIVERY_BYTES),
      }));
      wake();
      return receipt;
    },
  );
}

export function serveAutomations(): ServedExtension {
  let driver: Driver | undefined;
  return {
    routes(door) {
      keepingRoutes(door);
      firingRoutes(door, () => driver);
    },
    start({ core, report }) {
      const started = new Driver(core, report);
      driver = started;
      return () => started.stop();
    },
  };
}
