import { z } from "zod";
import { flowsApi } from "../../flows/api.js";
import {
  flowListSchema,
  flowQuerySchema,
  flowRunPatchSchema,
  flowRunRequestSchema,
  flowRunSchema,
  flowRunSummarySchema,
  flowSchema,
  resumeRequestSchema,
} from "../../protocol/flows.js";
import { pageOf, pageQuerySchema } from "../../protocol/paging.js";
import { parseRequest } from "../../protocol/parse.js";
import type { Door } from "../door.js";
import { route } from "../route.js";

const flowRun = flowRunSchema.meta({ id: "FlowRun" });

const startHeaders = z.object({
  "idempotency-key": z.string().optional().describe("Repeating a request with the same key gives the same flow run."),
});

export function flowRoutes(door: Door): void {
  const { core } = door;
  route(
    door,
    {
      id: "listFlows",
      method: "get",
      path: "/flows",
      summary: "List the shipped flows, and a workspace's own",
      query: flowQuerySchema,
      answer: flowListSchema,
    },
    ({ actor, query }) => flowsApi(core, actor).list(query()),
  );
  route(
    door,
    {
      id: "getFlow",
      method: "get",
      path: "/flows/{key}",
      summary: "Read a flow",
      query: flowQuerySchema,
      answer: flowSchema,
    },
    ({ actor, param, query }) => flowsApi(core, actor).get(param("key"), query()),
  );
  route(
    door,
    {
      id: "startFlowRun",
      method: "post",
      path: "/flow-runs",
      summary: "Start a flow in a workspace",
      headers: startHeaders,
      body: flowRunRequestSchema,
      status: 202,
      answer: flowRun,
    },
    async ({ actor, request, body }) => {
      const idempotencyKey = parseRequest(startHeaders, request.headers)["idempotency-key"];
      return flowsApi(core, actor).start(await body(), { idempotencyKey });
    },
  );
  route(
    door,
    {
      id: "listFlowRuns",
      method: "get",
      path: "/flow-runs",
      summary: "List flow runs, the newest first",
      query: pageQuerySchema,
      answer: pageOf(flowRunSummarySchema),
    },
    ({ actor, query }) => flowsApi(core, actor).listRuns(query()),
  );
  route(
    door,
    {
      id: "getFlowRun",
      method: "get",
      path: "/flow-runs/{id}",
      summary: "Read a flow run, with each step's handoff and receipt",
      answer: flowRun,
    },
    ({ actor, param }) => flowsApi(core, actor).getRun(param("id")),
  );
  route(
    door,
    {
      id: "cancelFlowRun",
      method: "post",
      path: "/flow-runs/{id}/cancel",
      summary: "Stop a flow run",
      answer: flowRun,
    },
    ({ actor, param }) => flowsApi(core, actor).cancel(param("id")),
  );
  route(
    door,
    {
      id: "updateFlowRun",
      method: "patch",
      path: "/flow-runs/{id}",
      summary: "Share a person's flow run with its threads, or hide them again",
      body: flowRunPatchSchema,
      answer: flowRun,
    },
    async ({ actor, param, body }) => flowsApi(core, actor).update(param("id"), await body()),
  );
  route(
    door,
    {
      id: "resumeFlowRun",
      method: "post",
      path: "/flow-runs/{id}/resume",
      summary: "Take up a failed or cancelled flow run where it stopped",
      body: resumeRequestSchema,
      answer: flowRun,
    },
    async ({ actor, param, body }) => flowsApi(core, actor).resume(param("id"), await body()),
  );
}
