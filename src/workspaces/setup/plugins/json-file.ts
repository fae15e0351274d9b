import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { DocumentFault } from "../../../util/front-matter.js";
import type { SetupFiles } from "../files.js";
import { lineFinder } from "../settings.js";

const MAX_DEPTH = 200;

function isDeeperThan(depth: number, { children = [] }: Node): boolean {
  return depth < 0 || children.some((child) => isDeeperThan(depth - Number(child.type !== "property"), child));
}

/** A value in a JSON file, which knows where it stands. */
export class JsonPart {
  private constructor(
    readonly path: string,
    private readonly node: Node,
    private readonly lineOf: (place: { offset: number }) => number,
  ) {}

  /** Throws unless the file holds an object. Comments and a trailing comma are forgiven. */
  static read(files: SetupFiles, path: string): JsonPart {
    const text = files.text(path);
    const lineOf = lineFinder(text);
    const errors: ParseError[] = [];
    const tree = parseTree(text, errors, { allowTrailingComma: true });
    const [slip] = errors;
    if (slip) throw new DocumentFault(lineOf(slip), `This is not valid JSON (${printParseErrorCode(slip.error)}).`);
    if (tree?.type !== "object") throw new DocumentFault(1, "The file must hold an object, in { }.");
    if (isDeeperThan(MAX_DEPTH, tree)) throw new DocumentFault(1, `It nests more than ${MAX_DEPTH} levels deep.`);
    return new JsonPart(path, tree, lineOf);
  }

  get value(): unknown {
    return getNodeValue(this.node);
  }

  /** For a place where text is expected. */
  get text(): string {
    const { value } = this;
    return typeof value === "string" ? value : JSON.stringify(value);
  }

  get line(): number {
    return this.lineOf(this.node);
  }

  /** A list's items. Anything else stands for a list of itself. */
  get items(): JsonPart[] {
    return this.node.type === "array" ? (this.node.children ?? []).map((child) => this.#at(child)) : [this];
  }

  get entries(): [string, JsonPart][] {
    const parts = new Map<string, JsonPart>();
    for (const { children: [key, child] = [] } of this.node.type === "object" ? (this.node.children ?? []) : [])
      if (key && child && !parts.has(key.value)) parts.set(key.value, this.#at(child));
    return [...parts];
  }

  get(key: string): JsonPart | undefined {
    const child = findNodeAtLocation(this.node, [key]);
    return child && this.#at(child);
  }

  #at(node: Node): JsonPart {
    return new JsonPart(this.path, node, this.lineOf);
  }
}
