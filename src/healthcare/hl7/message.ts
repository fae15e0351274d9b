export interface Delimiters {
  field: string;
  component: string;
  repetition: string;
  escape: string;
  subcomponent: string;
}

export interface Segment {
  id: string;
  /** `PID`, or `OBX[2]` for the second of several. */
  path: string;
  /** By their numbers in the standard: `fields[3]` of a PID is PID-3. */
  fields: string[];
}

const BATCH_SEGMENT = /^(FHS|BHS|BTS|FTS)/;

/** The lines of each message in a text, without MLLP framing, batch segments and blank lines. */
export function splitMessages(text: string): string[][] {
  const messages: string[][] = [];
  // biome-ignore lint/suspicious/noControlCharactersInRegex: VT and FS frame a message in MLLP.
  for (const line of text.split(/[\r\n\x0b\x1c]+/).map((raw) => raw.trim())) {
    if (line === "" || BATCH_SEGMENT.test(line)) continue;
    if (messages.length === 0 || line.startsWith("MSH")) messages.push([]);
    messages.at(-1)?.push(line);
  }
  return messages;
}

/** The delimiters that an MSH segment declares, or undefined when they cannot work. */
export function readDelimiters(header: string): Delimiters | undefined {
  const field = header.charAt(3);
  const encoding = header.slice(4).split(field, 1)[0] ?? "";
  // A fifth encoding character, for truncation, came with v2.7.
  const all = field + encoding;
  if (!/^[^\p{L}\p{N}\s]{5,6}$/u.test(all) || new Set(all).size !== all.length) return undefined;
  const [component = "", repetition = "", escapeCharacter = "", subcomponent = ""] = encoding;
  return { field, component, repetition, escape: escapeCharacter, subcomponent };
}

export function readSegments(lines: string[], { field }: Delimiters, prefix: string): Segment[] {
  const rows = lines.map((line) => line.split(field));
  const totals = new Map<string, number>();
  const numbered = rows.map((fields) => {
    const id = fields[0] ?? "";
    const number = (totals.get(id) ?? 0) + 1;
    totals.set(id, number);
    return { id, number, fields };
  });
  return numbered.map(({ id, number, fields }) => ({
    id,
    path: prefix + (totals.get(id) === 1 ? id : `${id}[${number}]`),
    // The field separator is itself MSH-1.
    fields: id === "MSH" ? [id, field, ...fields.slice(1)] : fields,
  }));
}

/** The components of each repetition of a field that has a value. `""` is HL7's explicit null. */
export function repetitionsOf(segment: Segment, number: number, delimiters: Delimiters): string[][] {
  return (segment.fields[number] ?? "")
    .split(delimiters.repetition)
    .map((repetition) => repetition.split(delimiters.component).map((component) => component.trim()))
    .filter((components) =>
      components.some((text) => !["", '""'].includes(text.replaceAll(delimiters.subcomponent, ""))),
    );
}
