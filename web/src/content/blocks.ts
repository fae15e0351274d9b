const FENCE = /^\s*(`{3,}|~{3,})(.*)$/;
const CONTINUES = /^(?:\s|[-*+]\s|\d+[.)]\s)/;
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;
/** Not an item numbered 1: where every item is, a cut would start the count again. */
const LATER_ITEM = /^(?:[-*+]|(?!1\D)\d+[.)])\s/;
/** Past this length a list is cut between two items, since parsing all of it for each chunk would take several frames. */
const LONG_LIST_LENGTH = 1500;

/** Cuts Markdown where its parts render alone as they would together, so that only the last is parsed again as it grows. */
export function splitBlocks(text: string): string[] {
  if (DEFINITION.test(text)) return [text];
  const blocks: string[] = [];
  let lines: string[] = [];
  let length = 0;
  let openFence = "";
  for (const line of text.split(/\r?\n/)) {
    const afterGap = lines.at(-1)?.trim() === "";
    const startsBlock = afterGap && line !== "" && !CONTINUES.test(line);
    if (!openFence && (startsBlock || (length > LONG_LIST_LENGTH && LATER_ITEM.test(line)))) {
      blocks.push(lines.join("\n"));
      lines = [];
      length = 0;
    }
    lines.push(line);
    length += line.length;
    const [, fence = "", rest = ""] = FENCE.exec(line) ?? [];
    if (!openFence) openFence = fence.startsWith("`") && rest.includes("`") ? "" : fence;
    else if (fence.startsWith(openFence) && rest.trim() === "") openFence = "";
  }
  return [...blocks, lines.join("\n")];
}
