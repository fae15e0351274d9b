import { z } from "zod";
import type { PullRequestCheck } from "../../../protocol/pull-requests.js";
import { allPages, type ForgeRepository, linkOn, type Proposal } from "./forge.js";
import type { Rest } from "./rest.js";

const PAGE_SIZE = 100;
const DRAFT = /^(?:\s*(?:draft:|\[draft\]|\(draft\)))+\s*/i;

const requestSchema = z.object({
  iid: z.number(),
  web_url: z.url({ protocol: /^https?$/ }),
  title: z.string(),
  state: z.string(),
  target_branch: z.string(),
  source_project_id: z.number().nullish(),
  target_project_id: z.number().nullish(),
  sha: z.string().nullish(),
  has_conflicts: z.boolean().nullish(),
  merge_status: z.string().nullish(),
  head_pipeline: z
    .object({ id: z.number(), sha: z.string(), ref: z.string(), status: z.string(), web_url: z.string().nullish() })
    .nullish(),
});
type MergeRequest = z.infer<typeof requestSchema>;
const jobSchema = z.object({
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean().nullish(),
  web_url: z.string().nullish(),
});
const jobsSchema = z.array(jobSchema);

/** A job that may fail holds nothing up. Any other that is `manual` blocks its pipeline, which is then `manual` too. */
function stateOf({ status, allow_failure: mayFail }: z.infer<typeof jobSchema>): PullRequestCheck["state"] {
  if (status === "success") return "passed";
  if (status === "failed" || status === "canceled") return mayFail ? "skipped" : "failed";
  return status === "skipped" || (status === "manual" && mayFail) ? "skipped" : "pending";
}

/** GitLab carries out a line such as `/merge` with the token's rights, and the agent may have written it. */
export function withoutQuickActions(body: string | undefined): string | undefined {
  return body?.replaceAll("\r", "").replace(/^([ \t]*)(?=\/\w+(?:\s|$))/gm, "$1\\");
}

function titled(title: string, draft: boolean): string {
  return draft ? `Draft: ${title.replace(DRAFT, "")}` : title;
}

export function gitlabRepository(rest: Rest, path: string): ForgeRepository {
  const { forge } = rest;
  const project = `${forge.url}/api/v4/projects/${encodeURIComponent(path)}`;
  const requests = `${project}/merge_requests`;

  async function checksOf({ head_pipeline: pipeline, sha }: MergeRequest): Promise<PullRequestCheck[]> {
    // After a push it is the earlier commit's for a while. One for the merged result has a commit of its own.
    if (!pipeline || (pipeline.sha !== sha && !/^refs\/merge-requests\/\d+\/(merge|train)$/.test(pipeline.ref)))
      return [];
    const jobs = await allPages(PAGE_SIZE, (page) =>
      rest.call("GET", `${project}/pipelines/${pipeline.id}/jobs?per_page=${PAGE_SIZE}&page=${page}`, jobsSchema),
    );
    // The pipeline's own status covers what is no job: other pipelines that it starts, and outside services.
    return [{ ...pipeline, name: "pipeline" }, ...jobs].map((job) => ({
      name: job.name,
      state: stateOf(job),
      url: linkOn(forge, job.web_url),
    }));
  }

  function proposalOf(request: MergeRequest): Proposal {
    const [title, draft] = [request.title.replace(DRAFT, ""), DRAFT.test(request.title)];
    return {
      url: request.web_url,
      number: request.iid,
      base: request.target_branch,
      title,
      state: request.state === "merged" || request.state === "closed" ? request.state : "open",
      draft,
      mergeable: request.has_conflicts ? false : request.merge_status === "can_be_merged" || null,
      commit: request.sha ?? "",
      checks: () => checksOf(request),
      async edit(changes) {
        const fields = {
          title: titled(changes.title ?? title, changes.draft ?? draft),
          description: withoutQuickActions(changes.body),
          target_branch: changes.base,
        };
        return proposalOf(await rest.call("PUT", `${requests}/${request.iid}`, requestSchema, fields));
      },
    };
  }

  return {
    async find(branch) {
      const query = new URLSearchParams({ source_branch: branch, state: "all" });
      const found = await rest.call("GET", `${requests}?${query}`, z.array(requestSchema));
      // A fork may have a branch of the same name.
      const own = found.filter((each) => each.source_project_id === each.target_project_id).map(proposalOf);
      return own.find(({ state }) => state === "open") ?? own[0];
    },
    get: async (number) => proposalOf(await rest.call("GET", `${requests}/${number}`, requestSchema)),
    async create({ branch, base, title, body, draft }) {
      const fields = { title: titled(title, draft), description: withoutQuickActions(body) };
      const branches = { source_branch: branch, target_branch: base };
      return proposalOf(await rest.call("POST", requests, requestSchema, { ...fields, ...branches }));
    },
  };
}
