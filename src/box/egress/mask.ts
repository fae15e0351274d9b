import { Transform, type TransformCallback } from "node:stream";

/** Anything shorter turns up in downloads by chance, and masking it would damage them. */
export const MIN_MASKED_LENGTH = 8;

/** Overwrites secrets in a response with asterisks, so that its length stays. */
export class Mask extends Transform {
  readonly #secrets: Buffer[];
  #held: Buffer = Buffer.alloc(0);

  constructor(secrets: readonly string[]) {
    super();
    this.#secrets = [...new Set(secrets)]
      .filter(({ length }) => length >= MIN_MASKED_LENGTH)
      .sort((a, b) => b.length - a.length)
      .map((secret) => Buffer.from(secret));
  }

  inHeader(text: string): string {
    return this.#overwrite(Buffer.from(text, "latin1")).toString("latin1");
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    const bytes = this.#overwrite(Buffer.concat([this.#held, chunk]));
    const safe = this.#safeLength(bytes);
    this.#held = bytes.subarray(safe);
    done(null, bytes.subarray(0, safe));
  }

  override _flush(done: TransformCallback): void {
    done(null, this.#held);
  }

  #overwrite(bytes: Buffer): Buffer {
    for (const secret of this.#secrets) {
      for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + secret.length)) {
        bytes.fill("*", at, at + secret.length);
      }
    }
    return bytes;
  }

  /** Only an ending that could begin a secret is held back, so that a stream of events keeps its pace. */
  #safeLength(bytes: Buffer): number {
    for (let at = Math.max(0, bytes.length - (this.#secrets[0]?.length ?? 0)); at < bytes.length; at++) {
      const begins = (secret: Buffer): boolean =>
        secret[0] === bytes[at] && secret.subarray(0, bytes.length - at).equals(bytes.subarray(at));
      if (this.#secrets.some(begins)) return at;
    }
    return bytes.length;
  }
}
