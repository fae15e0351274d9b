import { memo, type ReactElement, type ReactNode, useDeferredValue, useEffect, useMemo } from "react";
import { CopyButton } from "../components/button.js";
import { Scroller } from "../components/scroller.js";
import { baseName } from "../lib/format.js";
import { createStore, useStore } from "../lib/store.js";

/** Longer code is shown plain: colouring it would stall the page. */
const MAX_HIGHLIGHT_LENGTH = 50_000;

const highlighter = createStore<typeof import("./highlight.js") | undefined>(undefined);

function loadHighlighter(): void {
  // Without it the code is still readable, and the next block tries again.
  if (!highlighter.get()) import("./highlight.js").then(highlighter.set, () => undefined);
}

export function languageOf(path: string): string {
  return baseName(path).split(".").at(-1)?.toLowerCase() ?? "";
}

interface CodeProps {
  code: string;
  language?: string;
}

export const Highlighted = memo(function Highlighted({ code, language }: CodeProps): ReactNode {
  const wanted = language && code.length <= MAX_HIGHLIGHT_LENGTH ? language : undefined;
  const loaded = useStore(highlighter);
  useEffect(() => {
    if (wanted) loadHighlighter();
  }, [wanted]);
  // Streamed code shows at once, and its colours catch up.
  const settled = useDeferredValue(code);
  const head = code.startsWith(settled) ? settled : code;
  const coloured = useMemo(() => (wanted && loaded ? loaded.highlight(head, wanted) : head), [head, wanted, loaded]);
  return (
    <>
      {coloured}
      {code.slice(head.length)}
    </>
  );
});

/** `wrap` folds long lines, so that no part of a command hides beyond the edge. */
export function CodeBlock({ code, language, wrap }: CodeProps & { wrap?: boolean }): ReactElement {
  return (
    <div className="code-block">
      <Scroller>
        <pre className={wrap ? "wrap" : undefined}>
          <code>
            <Highlighted code={code} language={language} />
          </code>
        </pre>
      </Scroller>
      <CopyButton text={code} />
    </div>
  );
}

export function JsonBlock({ value }: { value: unknown }): ReactElement {
  return <CodeBlock wrap language="json" code={JSON.stringify(value, null, 2)} />;
}
