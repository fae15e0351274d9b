import { crc32, deflateRawSync } from "node:zlib";

export type Files = Record<string, string | Buffer>;

/** Little-endian numbers, each given as its width in bytes and its value. */
function fields(...numbers: [number, number][]): Buffer {
  return Buffer.concat(
    numbers.map(([width, value]) => {
      const bytes = Buffer.alloc(width);
      bytes.writeUIntLE(value, 0, Math.min(width, 6));
      return bytes;
    }),
  );
}

/** A Zip64 archive. yazl takes quadratic time over entries, which rules out 200,000 of them. */
export function zipOf(files: Files, compress: boolean): Buffer {
  const packed = new Map<string | Buffer, { data: Buffer; header: Buffer }>();
  const [entries, directory]: [Buffer[], Buffer[]] = [[], []];
  let offset = 0;
  for (const [path, content] of Object.entries(files)) {
    const { data, header } = packed.get(content) ?? pack(Buffer.from(content), compress);
    packed.set(content, { data, header });
    const name = Buffer.from(path);
    const lengths = fields([2, name.length], [2, 0]);
    entries.push(Buffer.concat([fields([4, 0x04034b50]), header, lengths, name]), data);
    directory.push(
      Buffer.concat([fields([4, 0x02014b50], [2, 45]), header, lengths, fields([10, 0], [4, offset]), name]),
    );
    offset += 30 + name.length + data.length;
  }
  const listing = Buffer.concat(directory);
  const [count, size] = [directory.length, listing.length];
  const end64 = fields(
    [4, 0x06064b50],
    [8, 44],
    [2, 45],
    [2, 45],
    [8, 0],
    [8, count],
    [8, count],
    [8, size],
    [8, offset],
  );
  const locator = fields([4, 0x07064b50], [4, 0], [8, offset + size], [4, 1]);
  const end = fields([4, 0x06054b50], [4, 0], [4, 0xffffffff], [4, 0xffffffff], [4, 0xffffffff], [2, 0]);
  return Buffer.concat([...entries, listing, end64, locator, end]);
}

function pack(content: Buffer, compress: boolean): { data: Buffer; header: Buffer } {
  const data = compress ? deflateRawSync(content) : content;
  const method = compress ? 8 : 0;
  const header = fields(
    [2, 45],
    [2, 0],
    [2, method],
    [4, 0],
    [4, crc32(content)],
    [4, data.length],
    [4, content.length],
  );
  return { data, header };
}
