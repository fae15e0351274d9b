import { approvalAnswerSchema, approvalQuerySchema } from "../../protocol/approvals.js";
import { pageOf } from "../../protocol/paging.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { approval } from "../shapes.js";

export function approvalRoutes(door: Door): void {
  route(
    door,
    {
      id: "listApprovals",
      method: "get",
      path: "/approvals",
      summary: "List approvals",
      query: approvalQuerySchema,
      answer: pageOf(approval),
    },
    ({ api, query }) => api.approvals.list(query()),
  );
  route(
    door,
    { id: "getApproval", method: "get", path: "/approvals/{id}", summary: "Read an approval", answer: approval },
    ({ api, param }) => api.approvals.get(param("id")),
  );
  route(
    door,
    {
      id: "answerApproval",
      method: "post",
      path: "/approvals/{id}",
      summary: "Approve or deny a call; 409 once it is settled",
      body: approvalAnswerSchema,
      answer: approval,
    },
    async ({ api, param, body }) => api.approvals.answer(param("id"), await body()),
  );
}
