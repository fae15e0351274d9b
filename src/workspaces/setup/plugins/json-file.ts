import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { isRecord } from "../../../protocol/errors.js";
import { DocumentFault } from "../../../util/front-matter.js";
import type { SetupFiles } from "../files.js";
import { lineFinder } from "../settings.js";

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
    return new JsonPart(path, tree, lineOf);
  }

  get value(): unknown {
    return getNodeValue(this.node);
  }

  get line(): number {
    return this.lineOf(this.node);
  }

  /** A list's items. Anything else stands for a list of itself. */
  get items(): JsonPart[] {
    return this.node.type === "array" ? (this.node.children ?? []).map((child) => this.#at(child)) : [this];
  }

  get entries(): [string, JsonPart][] {
    const { value } = this;
    return Object.keys(isRecord(value) ? value : {}).flatMap((key): [string, JsonPart][] => {
      const part = this.get(key);
      return part ? [[key, part]] : [];
    });
  }

  get(key: string): JsonPart | undefined {
    const child = findNodeAtLocation(this.node, [key]);
    return child && this.#at(child);
  }

  #at(node: Node): JsonPart {
    return new JsonPart(this.path, node, this.lineOf);
  }
}
