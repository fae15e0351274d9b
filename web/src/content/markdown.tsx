import type { Element } from "hast";
import { Image } from "lucide-react";
import { memo, type ReactElement, type ReactNode, useDeferredValue } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { ErrorBoundary } from "../components/error-boundary.js";
import { Scroller } from "../components/scroller.js";
import { splitBlocks } from "./blocks.js";
import { CodeBlock } from "./code.js";

/** A longer block is shown as it was written: some Markdown takes quadratic time to parse. */
const MAX_BLOCK_LENGTH = 30_000;
/** Text with none of these is one plain paragraph, and needs no parser. */
const MARKUP = /[\\`*_~[\]<>&|#@]|:\/\/|www\.|^\s|^[-+=]|^\d+[.)]|\n./i;

/** A long text opens with only its end parsed, which is the part in view. The rest follows without blocking the page. */
const BLOCKS_AT_FIRST = 12;

const plugins = [remarkGfm];

function Link({ href, children }: { href?: string; children?: ReactNode }): ReactElement {
  // A relative address means a file in the workspace, which is not at that address on this server.
  if (!href || !/^(?:https?|mailto):/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function Fenced({ node }: { node?: Element }): ReactNode {
  const code = node?.children[0];
  if (code?.type !== "element") return null;
  const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
  const language = /language-(\S+)/.exec(String(code.properties.className))?.[1];
  return <CodeBlock code={text.replace(/\n$/, "")} language={language} />;
}

const components: Components = {
  a: Link,
  pre: Fenced,
  // Fetching an image would send its address, and whatever the model put in it, to another host.
  img: ({ src, alt }) => (
    <Link href={src}>
      <Image /> {alt || "Image"}
    </Link>
  ),
  input: ({ checked }) => <input type="checkbox" disabled checked={checked} aria-label={checked ? "Done" : "To do"} />,
  h1: "h2",
  table: ({ children }) => (
    <Scroller>
      <table>{children}</table>
    </Scroller>
  ),
};

const Block = memo(function Block({ text, later }: { text: string; later: boolean }): ReactElement {
  const asWritten = <p className={later ? "verbatim later" : "verbatim"}>{text.trimEnd()}</p>;
  if (later || text.length > MAX_BLOCK_LENGTH || !MARKUP.test(text)) return asWritten;
  return (
    <ErrorBoundary fallback={asWritten}>
      <ReactMarkdown remarkPlugins={plugins} components={components}>
        {text}
      </ReactMarkdown>
    </ErrorBoundary>
  );
});

/** Raw HTML shows as text. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactElement {
  const blocks = splitBlocks(text);
  const firstParsed = useDeferredValue(0, Math.max(0, blocks.length - BLOCKS_AT_FIRST));
  return (
    <div className="markdown">
      {blocks.map((block, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: blocks are only ever added at the end
        <Block key={index} text={block} later={index < firstParsed} />
      ))}
    </div>
  );
});
