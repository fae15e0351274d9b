import type { RootContent } from "hast";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import { common, createLowlight } from "lowlight";
import type { ReactNode } from "react";

const lowlight = createLowlight({ ...common, dockerfile });

function toReact(node: RootContent, key: number): ReactNode {
  if (node.type === "text") return node.value;
  if (node.type !== "element") return null;
  const { className } = node.properties;
  return (
    <span key={key} className={Array.isArray(className) ? className.join(" ") : undefined}>
      {node.children.map(toReact)}
    </span>
  );
}

/** Builds elements, never HTML, so that code stays text whatever it holds. */
export function highlight(code: string, language: string): ReactNode {
  return lowlight.registered(language) ? lowlight.highlight(language, code).children.map(toReact) : code;
}
