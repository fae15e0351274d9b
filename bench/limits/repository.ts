import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { pipeline } from "node:stream/promises";
import { deflateSync } from "node:zlib";
import { listenOnLoopback } from "../loopback.js";
import { MiB } from "./case.js";

const [COMMIT, TREE, BLOB] = [1, 2, 3];
const SIGNATURE = "a <a@example.org> 0 +0000";
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const HEAD = `tree ${EMPTY_TREE}\nauthor ${SIGNATURE}\ncommitter ${SIGNATURE}\n\nA\n`;

function packet(text: string): string {
  return (text.length + 4).toString(16).padStart(4, "0") + text;
}

/** An object as a pack holds it, uncompressed. */
function packed(type: number, content: Buffer): Buffer {
  const header = [(type << 4) | (content.length & 15)];
  for (let rest = content.length >> 4; rest > 0; rest >>= 7) header.push(rest & 127);
  const continued = header.map((byte, at) => (at < header.length - 1 ? byte | 128 : byte));
  return Buffer.concat([Buffer.from(continued), deflateSync(content, { level: 0 })]);
}

function* pieces(blobs: number): Generator<Buffer> {
  yield Buffer.from(`5041434b00000002${(blobs + 2).toString(16).padStart(8, "0")}`, "hex");
  yield packed(COMMIT, Buffer.from(HEAD));
  yield packed(TREE, Buffer.alloc(0));
  for (let i = 0; i < blobs; i++) yield packed(BLOB, Buffer.concat([Buffer.from(`${i}`)], MiB));
}

function* answer(blobs: number): Generator<Buffer | string> {
  const checksum = createHash("sha1");
  yield packet("NAK\n");
  for (const piece of pieces(blobs)) {
    checksum.update(piece);
    yield piece;
  }
  yield checksum.digest();
}

/** A git server on loopback, whose repository of this many MiB is made up as it is sent. */
export async function serveRepository(mebibytes: number): Promise<{ url: string } & AsyncDisposable> {
  const id = createHash("sha1").update(`commit ${HEAD.length}\0${HEAD}`).digest("hex");
  const refs = `${packet(`${id} HEAD\0\n`)}${packet(`${id} refs/heads/main\n`)}0000`;
  const server = createServer((request, response) => {
    const isListing = request.resume().method === "GET";
    response.setHeader("content-type", `application/x-git-upload-pack-${isListing ? "advertisement" : "result"}`);
    if (isListing) response.end(`${packet("# service=git-upload-pack\n")}0000${refs}`);
    // Git hangs up on a repository that is over the limit.
    else pipeline(answer(mebibytes), response).catch(() => {});
  });
  return {
    url: `http://127.0.0.1:${await listenOnLoopback(server)}/large.git`,
    [Symbol.asyncDispose]: async () => server.close().closeAllConnections(),
  };
}
