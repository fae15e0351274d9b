/** A command's arguments, read the way getopt reads them. */
export class Options {
  readonly operands: string[] = [];
  readonly given: { name: string; value?: string | undefined }[] = [];

  /**
   * @param valued the options that take a value, with spaces between them
   * @param order `leading` for a program whose own options end at its first operand
   */
  constructor(args: readonly string[], valued = "", order: "anywhere" | "leading" = "anywhere") {
    const takesValue = (name: string): boolean => isAmong(name, valued);
    const rest = args.toReversed();
    for (let arg = rest.pop(); arg !== undefined; arg = rest.pop()) {
      if (arg === "--") break;
      if (arg.startsWith("--")) {
        const [name = arg, value] = arg.split(/=(.*)/s);
        this.given.push({ name, value: value ?? (takesValue(name) ? rest.pop() : undefined) });
      } else if (arg.startsWith("-") && arg !== "-") {
        this.readCluster(arg, takesValue, rest);
      } else {
        this.operands.push(arg);
        if (order === "leading") break;
      }
    }
    for (const arg of rest.reverse()) this.operands.push(arg);
  }

  /** Whether any of these options is given. A long one counts when abbreviated, as GNU programs allow. */
  has(names: string): boolean {
    return this.given.some(({ name }) => isAmong(name, names));
  }

  values(names: string): string[] {
    return this.given.flatMap(({ name, value }) => (value !== undefined && isAmong(name, names) ? [value] : []));
  }

  value(names: string): string | undefined {
    return this.values(names).at(-1);
  }

  private readCluster(arg: string, takesValue: (name: string) => boolean, rest: string[]): void {
    const seen = new Set<string>();
    for (let index = 1; index < arg.length; index++) {
      const name = `-${arg[index]}`;
      if (seen.has(name)) continue;
      seen.add(name);
      if (takesValue(name)) {
        this.given.push({ name, value: arg.slice(index + 1) || rest.pop() });
        return;
      }
      this.given.push({ name });
    }
  }
}

function isAmong(name: string, names: string): boolean {
  if (!names.includes(name)) return false;
  return names.split(/\s+/).some((each) => each === name || (name.startsWith("--") && each.startsWith(name)));
}
