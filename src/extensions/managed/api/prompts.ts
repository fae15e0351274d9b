import { posix } from "node:path";
import { getExtension } from "hono/utils/mime";
import { OWN_PATHS } from "../../../protocol/own-folder.js";
import { parseRequest } from "../../../protocol/parse.js";
import { type Image, imageSchema, runRequestSchema } from "../../../protocol/runs.js";
import { decodeText } from "../../../util/text.js";
import { invalid, newId } from "../ids.js";
import type { Block, ResultBlock } from "../wire/events.js";
import type { Files } from "./files.js";

/** A longer text is put among the session's files instead. */
const MAX_INLINE_BYTES = 200_000;

export interface Prompt {
  prompt: string;
  images?: Image[];
  /** The documents that it names by their paths. */
  attachments: { path: string; bytes: Buffer }[];
}

type Media = Exclude<Block, { type: "text" }>;

async function contentOf(
  { source }: Media,
  files: Files,
): Promise<{ mediaType: string; bytes: Buffer; name?: string }> {
  if (source.type !== "file")
    return {
      mediaType: source.media_type,
      bytes: Buffer.from(source.data, source.type === "text" ? "utf8" : "base64"),
    };
  const { file, bytes } = await files.contentOf(source.file_id);
  return { mediaType: file.mime_type, bytes, name: posix.basename(file.filename) };
}

/** A message's blocks as a run's prompt. It throws for one that a run would refuse. */
export async function promptOf(content: readonly Block[], files: Files): Promise<Prompt> {
  const texts: string[] = [];
  const images: Image[] = [];
  const attachments: Prompt["attachments"] = [];
  for (const block of content) {
    if (block.type === "text") {
      texts.push(block.text);
      continue;
    }
    const { mediaType, bytes, name } = await contentOf(block, files);
    if (block.type === "image") {
      images.push(parseRequest(imageSchema, { mediaType, data: bytes.toString("base64") }));
      continue;
    }
    const about = [block.title, block.context].filter(Boolean);
    if (mediaType.startsWith("text/") && bytes.length <= MAX_INLINE_BYTES) {
      texts.push(["<document>", ...about, decodeText(bytes), "</document>"].join("\n"));
      continue;
    }
    const path = posix.join(
      OWN_PATHS.uploads,
      newId("document"),
      name ?? `document.${getExtension(mediaType) ?? "bin"}`,
    );
    attachments.push({ path, bytes });
    texts.push([`A document is attached at ${path}.`, ...about].join("\n"));
  }
  const text = texts.join("\n\n");
  if (text.trim() === "" && images.length === 0)
    throw invalid("invalid_request", "content: has no text. Say what the agent should do.");
  const prompt = {
    prompt: text.trim() === "" ? "(An image, with no text.)" : text,
    ...(images.length > 0 && { images }),
  };
  return { ...parseRequest(runRequestSchema.pick({ prompt: true, images: true }), prompt), attachments };
}

export function outputOf(content: readonly ResultBlock[] | null | undefined): string {
  const texts = (content ?? []).map((block) =>
    block.type === "text"
      ? block.text
      : [block.title, block.source, ...block.content.map(({ text }) => text)].join("\n"),
  );
  return texts.join("\n\n");
}
