import { buffer } from "node:stream/consumers";
import { ZipFile } from "yazl";

type Content = string | Buffer | { link: string } | { script: string };

export function zipOf(files: Record<string, Content>, { compress = true } = {}) {
  const zip = new ZipFile();
  for (const [path, content] of Object.entries(files)) {
    if (typeof content === "string" || Buffer.isBuffer(content))
      zip.addBuffer(Buffer.from(content), path, { compress });
    else if ("link" in content) zip.addBuffer(Buffer.from(content.link), path, { mode: 0o120777 });
    else zip.addBuffer(Buffer.from(content.script), path, { mode: 0o100755 });
  }
  zip.end();
  return buffer(zip.outputStream);
}

/** Swaps text for text of the same length, to make archives that no well-behaved tool writes. */
export function tampered(zip: Buffer, from: string, to: string) {
  return Buffer.from(zip.toString("latin1").replaceAll(from, to), "latin1");
}
