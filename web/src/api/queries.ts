import {
  keepPreviousData,
  type UseInfiniteQueryResult,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import type {
  AgentSummary,
  Approval,
  BranchStatus,
  Diff,
  Info,
  Page,
  Run,
  SkillList,
  Thread,
  ThreadPort,
  Workspace,
} from "../../../src/client/index.js";
import { isShownWhole, neverBegan } from "../conversation/runs.js";
import { client, queryClient } from "./client.js";
import { readAhead } from "./run-state.js";
import { adoptBrowser } from "./session.js";

const RUNS_PER_PAGE = 8;
const APPROVALS_PER_PAGE = 100;
const AGENTS_ON_OFFER = 200;
const PORTS_RECHECK_MS = 5000;
/** So that the screen does not read again what was read for it a moment ago. */
const PRELOADED_FRESH_MS = 1000;

const PAGING = {
  initialPageParam: "",
  getNextPageParam: ({ nextCursor }: Pick<Page<unknown>, "nextCursor">): string | null => nextCursor,
};

function itemsOf<T>({ pages }: { pages: Page<T>[] }): T[] {
  return pages.flatMap((page) => page.items);
}

interface PagesOptions {
  /** The old list stays while a new key loads. */
  keepPrevious?: boolean;
  /** For a list whose changes the server does not announce. It is read again only while the tab is in view. */
  recheckMs?: number;
}

/** A list that grows a page at a time. */
export function usePages<T>(
  queryKey: readonly unknown[],
  read: (cursor: string | undefined) => Promise<Page<T>>,
  { keepPrevious, recheckMs }: PagesOptions = {},
): UseInfiniteQueryResult<T[]> {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read(pageParam || undefined),
    ...PAGING,
    select: itemsOf<T>,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    refetchInterval: recheckMs,
  });
}

async function readInfo(): Promise<Info> {
  const info = await client.info();
  adoptBrowser(info.caller.name);
  return info;
}

export const INFO_QUERY = { queryKey: ["info"], queryFn: readInfo, staleTime: Infinity };

export function useInfo(): UseQueryResult<Info> {
  return useQuery(INFO_QUERY);
}

export function useAgents(): UseQueryResult<AgentSummary[]> {
  return useQuery({
    queryKey: ["agents"],
    queryFn: async () => (await client.agents.list({ limit: AGENTS_ON_OFFER })).items,
  });
}

export function useWorkspaces(): UseQueryResult<Workspace[]> {
  return useQuery({ queryKey: ["workspaces"], queryFn: async () => (await client.workspaces.list()).items });
}

export function useSkills(workingDirectory: string | undefined): UseQueryResult<SkillList> {
  return useQuery({ queryKey: ["skills", workingDirectory], queryFn: () => client.skills.list({ workingDirectory }) });
}

export function useThreads(search: string): UseInfiniteQueryResult<Thread[]> {
  return usePages(["threads", search], (cursor) => client.threads.list({ search: search || undefined, cursor }), {
    keepPrevious: true,
  });
}

export function useThread(threadId: string): UseQueryResult<Thread> {
  return useQuery({ queryKey: ["thread", threadId], queryFn: () => client.threads.get(threadId) });
}

export function useBranch(threadId: string): UseQueryResult<BranchStatus> {
  return useQuery({ queryKey: ["thread", threadId, "branch"], queryFn: () => client.threads.branch(threadId) });
}

export function usePorts(threadId: string): UseQueryResult<ThreadPort[]> {
  return useQuery({
    queryKey: ["thread", threadId, "ports"],
    queryFn: async () => (await client.threads.ports(threadId)).items,
    // Every change is announced, but for the death of the worker that holds the box.
    refetchInterval: ({ state }) => (state.data?.length ? PORTS_RECHECK_MS : false),
  });
}

async function unfinishedRuns(threadId: string, cursor?: string): Promise<Run[]> {
  const { items, nextCursor } = await client.threads.runs(threadId, { only: "unfinished", cursor });
  return nextCursor ? [...items, ...(await unfinishedRuns(threadId, nextCursor))] : items;
}

/** Messages that were taken from the queue must not push the last run that worked off the page. */
async function endedRuns(threadId: string, cursor?: string): Promise<Page<Run>> {
  const page = await client.threads.runs(threadId, { only: "ended", cursor, limit: RUNS_PER_PAGE });
  if (!page.nextCursor || !page.items.every(neverBegan)) return page;
  const earlier = await endedRuns(threadId, page.nextCursor);
  return { ...earlier, items: [...page.items, ...earlier.items] };
}

/** The whole queue with the run at work, however long it is, and then those that have ended. The newest first. */
async function readRuns(threadId: string, cursor?: string): Promise<Page<Run>> {
  // In this order, a run that ends between the two reads is in both rather than in neither.
  const unfinished = cursor ? [] : await unfinishedRuns(threadId);
  const ended = await endedRuns(threadId, cursor);
  const still = unfinished.filter(({ runId }) => !ended.items.some((run) => run.runId === runId));
  return { ...ended, items: [...still, ...ended.items] };
}

export function useRuns(threadId: string): UseInfiniteQueryResult<Run[]> {
  return usePages(["thread", threadId, "runs"], (cursor) => readRuns(threadId, cursor));
}

/** Reads a thread and its newest runs before its screen is there to ask. The screen reports what fails. */
export async function preloadThread(threadId: string): Promise<void> {
  const queryKey = ["thread", threadId];
  async function queryFn(): Promise<Page<Run>> {
    const page = await readRuns(threadId);
    const last = page.items.find(isShownWhole);
    if (last) readAhead(last);
    return page;
  }
  queryClient.setQueryDefaults(queryKey, { staleTime: PRELOADED_FRESH_MS });
  await Promise.all([
    queryClient.prefetchQuery({ queryKey, queryFn: () => client.threads.get(threadId) }),
    queryClient.prefetchInfiniteQuery({ queryKey: [...queryKey, "runs"], queryFn, ...PAGING }),
  ]);
}

/** For a fork: the runs of other threads that its conversation begins with, the newest first. */
export function useInheritedRuns(threadId: string): UseInfiniteQueryResult<Run[]> {
  return usePages(["inherited", threadId], (cursor) =>
    client.threads.runs(threadId, { only: "inherited", cursor, limit: RUNS_PER_PAGE }),
  );
}

/** Only for a run that has ended, whose changes are final. */
export function useChanges(runId: string): UseQueryResult<Diff> {
  return useQuery({
    queryKey: ["changes", runId],
    queryFn: () => client.runs.diff(runId),
    staleTime: Infinity,
  });
}

export function usePendingApprovals(): UseInfiniteQueryResult<Approval[]> {
  return usePages(["approvals"], (cursor) =>
    client.approvals.list({ status: "pending", cursor, limit: APPROVALS_PER_PAGE }),
  );
}
