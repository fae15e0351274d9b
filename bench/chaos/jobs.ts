// A job is one prompt. Its name says which calls the model will make, and a call's id says what its command will do.

/** `ask` needs an approval, `push` is asked about before it runs and `ship` at the proxy, `helper` is in the background. */
const ACTS = ["free", "ask", "serve", "edit", "push", "ship", "client", "agent", "helper"] as const;
export type Act = (typeof ACTS)[number];

/** `work` is `ask` or `free`, by the dice. */
const CALLS = {
  plain: ["work", "work", "work", "work"],
  serve: ["serve", "work", "work", "work"],
  push: ["push", "ship", "push", "ship"],
  client: ["client", "client", "work", "client"],
  parent: ["agent", "work"],
  beside: ["helper", "work"],
  sub: ["work", "work", "work"],
  edit: ["edit", "serve"],
  branch: ["edit"],
  short: ["work"],
  talk: [],
} satisfies Record<string, (Act | "work")[]>;
export type Sort = keyof typeof CALLS;

export const jobName = (lane: number, number: number, sort: Sort): string => `job${lane}x${number}${sort}`;
/** The job that a job gives to its subagent. */
export const subJobOf = (job: string): string => job.replace(/[a-z]+$/, "sub");

export function callsOf(job: string): readonly (Act | "work")[] {
  return Object.entries(CALLS).find(([sort]) => job.endsWith(sort))?.[1] ?? [];
}

export const promptFor = (job: string): string => `Please do ${job}.`;
export const answerFor = (job: string): string => `All the work of ${job} is over now.`;
/** What the client answers when it is asked to look a call's id up. */
export const valueFor = (id: string): string => `The value of ${id}.`;

/** A call's id is also the marker that its command writes. It begins with this. */
export const markerPrefix = (job: string): string => `toolu_${job}_`;
/** Undefined for a call that is not the model's, such as the proxy's question about a push. */
export const actOf = (id: string): Act | undefined => ACTS.find((act) => id.includes(`_${act}_`));
