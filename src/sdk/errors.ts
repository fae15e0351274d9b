import { messageOf } from "../protocol/errors.js";

const SHOWN_LINE_LENGTH = 200;

/** The base of every error from `longrein/sdk`. An aborted call rejects with its signal's reason instead. */
export class ClaudeAgentError extends Error {
  override readonly name: string = "ClaudeAgentError";
}

/** The engine could not be started or reached, or the client is not connected. */
export class CliConnectionError extends ClaudeAgentError {
  override readonly name: string = "CliConnectionError";
}

/** There is no engine to start. */
export class CliNotFoundError extends CliConnectionError {
  override readonly name: string = "CliNotFoundError";

  constructor(
    message: string,
    /** The path that was given, if any. */
    readonly cliPath?: string,
  ) {
    super(message);
  }
}

export interface ProcessExit {
  exitCode?: number | null;
  signal?: NodeJS.Signals | null;
  stderr?: string;
}

/** The engine's process ended when it should not have. */
export class ProcessError extends ClaudeAgentError {
  override readonly name: string = "ProcessError";
  readonly exitCode: number | null;
  readonly signal: NodeJS.Signals | null;
  /** The end of what the engine wrote to stderr. */
  readonly stderr: string;

  constructor(message: string, { exitCode = null, signal = null, stderr = "" }: ProcessExit = {}) {
    super(message);
    this.exitCode = exitCode;
    this.signal = signal;
    this.stderr = stderr;
  }
}

/** A line from the engine is not JSON, or is longer than `maxBufferSize`. */
export class JsonDecodeError extends ClaudeAgentError {
  override readonly name: string = "JsonDecodeError";

  constructor(
    message: string,
    /** The line; of an oversized one, only its start. */
    readonly line: string,
    options?: ErrorOptions,
  ) {
    super(`${message} It begins: ${line.slice(0, SHOWN_LINE_LENGTH)}`, options);
  }
}

/** A message is JSON, but lacks what its type must have. */
export class MessageParseError extends ClaudeAgentError {
  override readonly name: string = "MessageParseError";

  constructor(
    message: string,
    readonly data: unknown,
  ) {
    super(message);
  }
}

/** `error` itself if it is one of ours, and otherwise a `Kind` that has it as its cause. */
export function asAgentError(error: unknown, Kind: typeof ClaudeAgentError = ClaudeAgentError): ClaudeAgentError {
  return error instanceof ClaudeAgentError ? error : new Kind(messageOf(error), { cause: error });
}
