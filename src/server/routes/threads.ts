import { pageOf } from "../../protocol/paging.js";
import {
  compactRequestSchema,
  forkRequestSchema,
  threadDeletionSchema,
  threadPatchSchema,
  threadQuerySchema,
  threadReadSchema,
  threadRequestSchema,
  threadRunsQuerySchema,
} from "../../protocol/threads.js";
import type { Door } from "../door.js";
import { route } from "../route.js";
import { run, thread } from "../shapes.js";

export function threadRoutes(door: Door): void {
  route(
    door,
    {
      id: "createThread",
      method: "post",
      path: "/threads",
      summary: "Start a conversation in a workspace",
      body: threadRequestSchema,
      status: 201,
      answer: thread,
    },
    async ({ api, body }) => api.threads.create(await body()),
  );
  route(
    door,
    {
      id: "listThreads",
      method: "get",
      path: "/threads",
      summary: "List threads, the most recently active first",
      query: threadQuerySchema,
      answer: pageOf(thread),
    },
    ({ api, query }) => api.threads.list(query()),
  );
  route(
    door,
    {
      id: "getThread",
      method: "get",
      path: "/threads/{id}",
      summary: "Read a thread",
      query: threadReadSchema,
      answer: thread,
    },
    ({ api, param, query }) => api.threads.get(param("id"), query()),
  );
  route(
    door,
    {
      id: "updateThread",
      method: "patch",
      path: "/threads/{id}",
      summary: "Rename a thread",
      body: threadPatchSchema,
      answer: thread,
    },
    async ({ api, param, body }) => api.threads.update(param("id"), await body()),
  );
  route(
    door,
    {
      id: "deleteThread",
      method: "delete",
      path: "/threads/{id}",
      summary: "Cancel a thread's runs and delete it",
      query: threadDeletionSchema,
    },
    ({ api, param, query }) => api.threads.delete(param("id"), query()),
  );
  route(
    door,
    {
      id: "listRuns",
      method: "get",
      path: "/threads/{id}/runs",
      summary: "List a thread's runs, the newest first",
      query: threadRunsQuerySchema,
      answer: pageOf(run),
    },
    ({ api, param, query }) => api.threads.runs(param("id"), query()),
  );
  route(
    door,
    {
      id: "forkThread",
      method: "post",
      path: "/threads/{id}/fork",
      summary: "Copy a conversation into a new thread",
      body: forkRequestSchema,
      status: 201,
      answer: thread,
    },
    async ({ api, param, body }) => api.threads.fork(param("id"), await body()),
  );
  route(
    door,
    {
      id: "compactThread",
      method: "post",
      path: "/threads/{id}/compact",
      summary: "Start a run that puts a summary in the conversation's place",
      body: compactRequestSchema,
      status: 202,
      answer: run,
    },
    async ({ api, param, body }) => api.threads.compact(param("id"), await body()),
  );
}
