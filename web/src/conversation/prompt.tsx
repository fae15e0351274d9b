import type { ReactElement } from "react";
import { Scroller } from "../components/scroller.js";
import { plural } from "../lib/format.js";

interface PromptProps {
  text: string;
  imageCount?: number;
  steered?: boolean;
}

/** Longer prompts scroll inside their bubble. */
const LONG_PROMPT = /^(?:[\s\S]{500}|(?:.*\n){12})/;

export function Prompt({ text, imageCount = 0, steered }: PromptProps): ReactElement {
  const body = <p className="verbatim">{text}</p>;
  return (
    <div className="prompt">
      {steered && <small>Added while it worked</small>}
      {LONG_PROMPT.test(text) ? <Scroller>{body}</Scroller> : body}
      {imageCount > 0 && <small>With {plural(imageCount, "image")}</small>}
    </div>
  );
}
