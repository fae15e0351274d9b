import { dirname, join, relative, resolve } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { SetupItem } from "../../protocol/setup.js";
import { expandBraces } from "../../util/braces.js";
import { MAX_MATCH_MS, withinTime } from "../../util/deadline.js";
import { readValue, splitDocument } from "../../util/front-matter.js";
import { isInside } from "../../util/paths.js";
import { foldersDown, isThere, type SetupFiles } from "./files.js";
import { readExclusions } from "./settings.js";

export const MAX_INSTRUCTION_BYTES = 200_000;
const MAX_IMPORT_DEPTH = 5;
const MAX_INSTRUCTION_FILES = 200;
const MAX_GLOBS = 1000;
const MAX_GLOB_LENGTH = 1024;

export interface InstructionFile {
  /** Relative to the workspace. */
  name: string;
  text: string;
}

/** A file that is given whole, or only once a path that it covers is touched. */
interface Source {
  kind: SetupItem["kind"];
  path: string;
  scope?: { globs: string[]; covers(file: string): boolean };
}

/** Files that reach the model together, each once, within one allowance. */
class Batch {
  readonly files: InstructionFile[] = [];
  readonly tried: Set<string>;
  #room = MAX_INSTRUCTION_BYTES;

  constructor(
    private readonly setup: SetupFiles,
    private readonly given: ReadonlySet<string> = new Set(),
  ) {
    this.tried = new Set(given);
  }

  /** Adds the file, followed by those that it imports. */
  add({ kind, path }: Source, status: SetupItem["status"], detail: string, depth = 0): void {
    const { setup } = this;
    setup.attempt(kind, path, () => {
      if (this.#room <= 0 || depth > MAX_IMPORT_DEPTH || this.tried.size - this.given.size >= MAX_INSTRUCTION_FILES)
        throw new Error("It is past the limits on instructions.");
      const { text: whole, real, size } = setup.start(path, this.#room);
      if (this.tried.has(real)) return;
      this.tried.add(real);
      const text = withoutComments(kind === "rule" ? splitDocument(whole).body : whole).trim();
      if (!text) return;
      this.#room -= size;
      const ending =
        this.#room < 0
          ? `\n[… the rest is left out: instructions are limited to ${MAX_INSTRUCTION_BYTES} bytes …]`
          : "";
      this.files.push({ name: setup.nameOf(path), text: text + ending });
      setup.note(kind, path, status, ending ? `${detail} It is cut at the limit on instructions.` : detail);
      for (const written of importsIn(text)) {
        const imported = resolve(dirname(real), written);
        // Most that are missing were never meant as paths, like @scope/package.
        if (setup.boundaryOf(real).locate(imported) === undefined || !isThere(imported)) continue;
        this.add({ kind: "instructions", path: imported }, status, `Imported by ${setup.nameOf(path)}.`, depth + 1);
      }
    });
  }
}

/** A workspace's CLAUDE.md or AGENTS.md files and its rules, chosen as the engine would choose them. */
export class Instructions {
  readonly #usesAgentsFiles: boolean;
  readonly #scoped: Source[] = [];
  readonly #atStart: Batch;
  readonly #excluded: Ignore | undefined;
  #tookTooLong = false;

  constructor(private readonly setup: SetupFiles) {
    const exclusions = setup.attempt("settings", join(setup.workspace, ".claude"), () =>
      expanded(readExclusions(setup)),
    );
    this.#excluded = exclusions?.length ? ignore().add(exclusions) : undefined;
    this.#usesAgentsFiles = setup.levels.every((level) => this.#claudeFilesIn(level).length === 0);
    this.#atStart = new Batch(setup);
    for (const source of setup.levels.flatMap((level) => this.#sourcesIn(level))) {
      if (source.scope) this.#scoped.push(source);
      else this.#atStart.add(source, "used", "Given from the start.");
    }
  }

  /** What every conversation begins with. */
  get text(): string | undefined {
    const parts = this.#atStart.files.map((file, index) =>
      index === 0 && /^claude\.md$/i.test(file.name) ? file.text : headed(file),
    );
    return parts.join("\n\n") || undefined;
  }

  /** What applies to a file besides `text`, with a heading each. `file` is a real path. */
  forFile(file: string): string[] {
    const { workspace } = this.setup;
    if (!isInside(workspace, dirname(file))) return [];
    const nested = foldersDown(workspace, dirname(file)).slice(1);
    const batch = new Batch(this.setup, this.#atStart.tried);
    const sources = [...nested.flatMap((folder) => this.#sourcesIn(folder)), ...this.#scoped];
    const scoped = sources.filter(({ scope }) => scope);
    const covering = this.#matching(scoped, ({ scope }) => scope?.covers(file));
    for (const source of sources) if (!source.scope || covering.has(source)) batch.add(source, "on_demand", "");
    return batch.files.map(headed);
  }

  /** Notes what waits in the workspace's rules and in these folders of it, and each AGENTS.md that is passed over. */
  survey(nested: readonly string[]): void {
    const { setup } = this;
    const given = new Set(this.#atStart.tried);
    const add = (source: Source, folder: string): void => {
      const batch = new Batch(setup, this.#atStart.tried);
      const wanted = source.scope?.globs.join(", ") ?? `${setup.nameOf(folder)}/`;
      batch.add(source, "on_demand", `Given with the first file in ${wanted}.`);
      for (const real of batch.tried) given.add(real);
    };
    for (const source of this.#scoped) add(source, setup.workspace);
    for (const folder of nested) for (const source of this.#sourcesIn(folder)) add(source, folder);
    for (const path of [...setup.levels, ...nested].flatMap((folder) => setup.named(folder, "agents.md"))) {
      const real = setup.boundaryOf(path).locate(path);
      if (real !== undefined && !given.has(real) && !this.#takesAgentsFile(dirname(path)))
        setup.note(
          "instructions",
          path,
          "skipped",
          "The project has a CLAUDE.md. Add @AGENTS.md to it to use both.",
          1,
        );
    }
  }

  /** Patterns that have once taken too long match nothing from then on. */
  #matching(sources: readonly Source[], matches: (source: Source) => unknown): Set<Source> {
    const giveUp = (): Source[] => {
      this.#tookTooLong = true;
      return [];
    };
    const isIdle = this.#tookTooLong || sources.length === 0;
    return new Set(isIdle ? [] : withinTime(MAX_MATCH_MS, () => sources.filter(matches), giveUp));
  }

  #claudeFilesIn(folder: string): string[] {
    const { setup } = this;
    return [
      ...setup.named(folder, "claude.md"),
      ...setup.named(join(folder, ".claude"), "claude.md"),
      ...setup.named(folder, "claude.local.md"),
    ];
  }

  #takesAgentsFile(folder: string): boolean {
    return this.#usesAgentsFiles && this.#claudeFilesIn(folder).length === 0;
  }

  #sourcesIn(folder: string): Source[] {
    const { setup } = this;
    const paths = this.#takesAgentsFile(folder) ? setup.named(folder, "agents.md") : this.#claudeFilesIn(folder);
    const rules = setup
      .markdownIn("rule", join(folder, ".claude/rules"))
      .flatMap((path) => setup.attempt("rule", path, () => ruleAt(path, setup.text(path), folder)) ?? []);
    const sources = [...paths.map((path): Source => ({ kind: "instructions", path })), ...rules];
    // The patterns are of absolute paths.
    const excluded = this.#matching(this.#excluded ? sources : [], ({ path }) =>
      this.#excluded?.ignores(relative("/", path)),
    );
    for (const { kind, path } of excluded)
      setup.note(kind, path, "skipped", "The settings leave it out (claudeMdExcludes).", 1);
    return sources.filter((source) => !excluded.has(source));
  }
}

function expanded(globs: readonly string[]): string[] {
  const all: string[] = [];
  for (const glob of globs) {
    if (glob.length > MAX_GLOB_LENGTH) throw new Error(`A pattern of paths is over ${MAX_GLOB_LENGTH} characters.`);
    if (all.push(...expandBraces(glob)) > MAX_GLOBS)
      throw new Error(`It has over ${MAX_GLOBS} patterns of paths, counting each that braces make.`);
  }
  return all;
}

function headed({ name, text }: InstructionFile): string {
  return `Contents of ${name}:\n\n${text}`;
}

/** Its `paths` are read as in a .gitignore in `folder`, with braces. */
function ruleAt(path: string, text: string, folder: string): Source {
  const globs = [readValue(splitDocument(text).entries ?? [], "paths")?.value ?? []]
    .flat()
    .flatMap(
      (each) =>
        String(each)
          .replace(/^\[(?=.*,|[^\]]*[*/])(.*)\]$/, "$1")
          .match(/(?:\{[^{}]*\}|[^,])+/g) ?? [],
    )
    .flatMap((glob) => glob.trim().replace(/^(["'])(.*)\1$/, "$2") || []);
  if (globs.every((glob) => glob === "**")) return { kind: "rule", path };
  const matcher = ignore().add(expanded(globs).map((glob) => glob.replace(/^\.\//, "/")));
  const covers = (file: string): boolean => {
    const name = relative(folder, file);
    return ignore.isPathValid(name) && matcher.ignores(name);
  };
  return { kind: "rule", path, scope: { globs, covers } };
}

/** Comments on lines of their own are for the file's maintainers, unless they are in a code block. */
function withoutComments(text: string): string {
  return text.replace(/^ *(```|~~~)[\s\S]*?(?:^ *\1|(?![\s\S]))|^ {0,3}<!--[\s\S]*?(?:-->\n?|(?![\s\S]))/gm, (block) =>
    /^ *<!--/.test(block) && block.includes("-->") ? "" : block,
  );
}

/** The paths after `@`, outside code. Punctuation that ends the sentence is no part of the path. */
export function importsIn(text: string): string[] {
  const prose = text.replace(/(```|~~~)[\s\S]*?(?:\1|$)|`[^`\n]*`/g, " ");
  const mentions = prose.matchAll(/(?<=^|[\s(])@((?:\\ |\S)*[^\s.,;:!?)])/g);
  const paths = new Set(Array.from(mentions, ([, path = ""]) => path.replaceAll("\\ ", " ")));
  return [...paths].slice(0, MAX_INSTRUCTION_FILES);
}
