export type Environment = Record<string, string | undefined>;

/** How the client's options would start an engine. A transport that starts one must pass all three on. */
export interface EngineLaunch {
  args: string[];
  cwd?: string;
  env: Environment;
}

/** Carries JSON lines to and from an engine, wherever that runs. Extend it, or pass any object of this shape. */
export abstract class Transport {
  abstract connect(launch?: EngineLaunch): Promise<void>;
  /** The engine's output, one parsed line at a time. Ends when the engine does, and throws if it failed. */
  abstract readMessages(): AsyncIterable<unknown>;
  /** Sends one line of JSON, which already ends in a newline. */
  abstract write(line: string): Promise<void>;
  /** Ends the engine. It may be called at any time, and more than once. */
  abstract close(): Promise<void>;
  /** Says that no more input will come. Without it, `query()` closes the transport after the last result. */
  endInput?(): Promise<void>;
  /** The engine's process id, if it runs on this machine. */
  declare readonly pid?: number | undefined;
}
