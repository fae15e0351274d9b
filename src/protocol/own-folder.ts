/** Stored, and shown in the audit trail and the usage figures, in place of the workspace of a thread that has none. */
export const NO_WORKSPACE = "(none)";

/** The parts of a thread's own folder, by what its agent and the API call them. Each has its key as its name on disk. */
export const OWN_PATHS = {
  workspace: "/workspace",
  uploads: "/mnt/session/uploads",
  outputs: "/mnt/session/outputs",
  user: "/mnt/user",
} as const;
export type OwnPart = keyof typeof OWN_PATHS;

export const MAX_UPLOAD_BYTES = 100 * 1024 ** 2;
