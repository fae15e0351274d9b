const FENCE = /^\s*(`{3,}|~{3,})(.*)$/;
const CONTINUES = /^(?:\s|[-*+]\s|\d+[.)]\s)/;
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;

/** Cuts Markdown where its parts render alone as they would together, so that only the last is parsed again as it grows. */
export function splitBlocks(text: string): string[] {
  if (DEFINITION.test(text)) return [text];
  const blocks: string[] = [];
  let lines: string[] = [];
  let openFence = "";
  for (const line of text.split(/\r?\n/)) {
    const afterGap = lines.at(-1)?.trim() === "";
    if (!openFence && afterGap && line !== "" && !CONTINUES.test(line)) {
      blocks.push(lines.join("\n"));
      lines = [];
    }
    lines.push(line);
    const [, fence = "", rest = ""] = FENCE.exec(line) ?? [];
    if (!openFence) openFence = fence.startsWith("`") && rest.includes("`") ? "" : fence;
    else if (fence.startsWith(openFence) && rest.trim() === "") openFence = "";
  }
  return [...blocks, lines.join("\n")];
}
