import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { ChatMessage } from "../../protocol/chat.js";
import type { RunRequest } from "../../protocol/runs.js";
import { promptOf } from "../../runtime/api/chat-prompt.js";
import { isInside } from "../../util/paths.js";

/** Undefined for one that names no file, such as one with a stray `%`. */
function pathOf(url: URL): string | undefined {
  try {
    return fileURLToPath(url);
  } catch {
    return undefined;
  }
}

/** A file of the project is named from its folder, which may lie elsewhere for the agent. */
function mention(uri: string, folder: string): string {
  const url = URL.canParse(uri) ? new URL(uri) : undefined;
  if (url?.protocol !== "file:" || url.host !== "") return uri;
  const path = pathOf(url);
  if (path === undefined) return uri;
  return (isInside(folder, path) ? relative(folder, path) || "." : path) + url.hash;
}

function wordsOf(block: ContentBlock, folder: string): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return mention(block.uri, folder);
  return block.type === "resource" ? mention(block.resource.uri, folder) : "";
}

function attachmentOf(block: ContentBlock, folder: string): ChatMessage["parts"] {
  const file = (mediaType: string, data: string): ChatMessage["parts"] => [
    { type: "file", mediaType, url: `data:${mediaType};base64,${data}` },
  ];
  if (block.type === "image" || block.type === "audio") return file(block.mimeType, block.data);
  if (block.type !== "resource") return [];
  const { resource } = block;
  if ("blob" in resource) return file(resource.mimeType ?? "", resource.blob);
  return [{ type: "text", text: `${mention(resource.uri, folder)}:\n${resource.text}` }];
}

/** An editor parts a sentence around each file that it mentions. The sentence comes first, and then what was attached. */
export function promptIn(blocks: readonly ContentBlock[], folder: string): Pick<RunRequest, "prompt" | "images"> {
  const words = blocks.flatMap((block) => wordsOf(block, folder) || []);
  const text = words
    .map((next, at) => (/\S/.test(words[at - 1]?.at(-1) ?? "") && /^[^\s,.;:?!)]/.test(next) ? ` ${next}` : next))
    .join("");
  return promptOf({
    role: "user",
    parts: [{ type: "text", text }, ...blocks.flatMap((block) => attachmentOf(block, folder))],
  });
}
