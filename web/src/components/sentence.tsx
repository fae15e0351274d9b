import type { ReactNode } from "react";

/** A message from the server, whose `quoted` parts are set as code. Nothing else in it is markup. */
export function Sentence({ text }: { text: string }): ReactNode {
  return text.split(/(?<!\S)`(.+?)`(?![^\s.,:;)])/).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a sentence never move
      <code key={index} className="quoted">
        {part}
      </code>
    ),
  );
}
