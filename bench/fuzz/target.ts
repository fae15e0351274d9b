export interface Target {
  name: string;
  /** Valid inputs. */
  samples: string[];
  /** Pieces of the format's own syntax. */
  tokens: string[];
  /** Set where a sample is also a tree of values. */
  tree?: "json" | "yaml";
  /** How many of the product's one-second deadlines an input may run into. */
  deadlines?: number;
  /** It may throw a `LongreinError`, and nothing else. `folder` is for scratch files. */
  run(text: string, folder: string): unknown;
}

// biome-ignore format: a list of marks
export const YAML_TOKENS = ["&a ", "*a", "<<: ", "!!binary ", "!!set ", "? ", "- ", ": ", "|\n", "---\n", "\n  ", "{a,b}", "{{"];

export const asJson = (...values: unknown[]): string[] => values.map((value) => JSON.stringify(value));

/** Undefined for text that is no JSON, which never gets past a door. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const closers: (() => Promise<void>)[] = [];

/** Something slow to start, such as a server, which all inputs share until `closeShared`. */
export function shared<T extends { close(): Promise<void> }>(
  open: (folder: string) => Promise<T>,
): (folder: string) => Promise<T> {
  let opened: Promise<T> | undefined;
  return (folder) => {
    opened ??= open(folder).then((thing) => {
      closers.push(() => {
        opened = undefined;
        return thing.close();
      });
      return thing;
    });
    return opened;
  };
}

export async function closeShared(): Promise<void> {
  for (const close of closers.splice(0)) await close();
}
