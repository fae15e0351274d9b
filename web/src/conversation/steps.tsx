import { Brain } from "lucide-react";
import { memo, type ReactElement, type ReactNode, useState } from "react";
import type { RunItem } from "../../../src/client/index.js";
import { Button } from "../components/button.js";
import { Fold } from "../components/fold.js";
import { Notice } from "../components/states.js";
import { Markdown } from "../content/markdown.js";
import { Prompt } from "./prompt.js";
import { ToolCard } from "./tool-card.js";

const STEPS_AT_FIRST = 40;
const STEPS_PER_REVEAL = 200;
/** As a run grows, its oldest steps leave the page in batches, so that the rest do not move at every step. */
const STEPS_PER_TRIM = 40;

const Step = memo(function Step({ item, folder }: { item: RunItem; folder: string }): ReactNode {
  switch (item.kind) {
    case "user":
      return <Prompt text={item.text} imageCount={item.imageCount} steered={item.steered} by={item.by} />;
    case "assistant":
      return item.text.trim() !== "" && <Markdown text={item.text} />;
    case "thinking":
      return (
        <Fold
          className="aside"
          summary={
            <>
              <Brain /> {item.streaming ? "Thinking…" : "Thought process"}
            </>
          }
        >
          <p className="verbatim">{item.text}</p>
        </Fold>
      );
    case "notice":
      return <Notice tone={item.cause === "notice" ? "neutral" : "info"}>{item.text}</Notice>;
    case "tool":
      // Until it may begin, its approval card stands for it.
      if (item.status === "waiting" && !item.startedAt) return null;
      return <ToolCard tool={item} folder={folder} nested={<Steps items={item.children} folder={folder} />} />;
  }
});

/** What an agent or a subagent said and did: the newest steps, and the earlier ones on demand. */
export function Steps({ items, folder }: { items: readonly RunItem[]; folder: string }): ReactElement {
  const [chosenStart, setChosenStart] = useState<number>();
  const usualStart = Math.max(0, Math.floor((items.length - STEPS_AT_FIRST) / STEPS_PER_TRIM) * STEPS_PER_TRIM);
  const start = chosenStart ?? usualStart;
  return (
    <div className="steps">
      {start > 0 && (
        <Button small className="more" onClick={() => setChosenStart(Math.max(0, start - STEPS_PER_REVEAL))}>
          Show earlier steps ({start.toLocaleString("en")})
        </Button>
      )}
      {items.slice(start).map((item) => (
        <Step key={`${item.kind} ${item.id}`} item={item} folder={folder} />
      ))}
    </div>
  );
}
