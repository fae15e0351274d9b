import type { ReactElement } from "react";
import { Scroller } from "../components/scroller.js";
import { plural } from "../lib/format.js";

interface PromptProps {
  text: string;
  imageCount?: number;
  steered?: boolean;
  by?: string;
}

/** Longer prompts scroll inside their bubble. */
const LONG_PROMPT = /^(?:[\s\S]{500}|(?:.*\n){12})/;

export function Prompt({ text, imageCount = 0, steered, by }: PromptProps): ReactElement {
  const body = <p className="verbatim">{text}</p>;
  const caption = steered ? `Added ${by ? `by ${by} ` : ""}while it worked` : by;
  return (
    <div className="prompt">
      {caption && <small>{caption}</small>}
      {LONG_PROMPT.test(text) ? <Scroller>{body}</Scroller> : body}
      {imageCount > 0 && <small>With {plural(imageCount, "image")}</small>}
    </div>
  );
}
