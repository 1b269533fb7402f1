import "./markdown.css";
import { ImageOff } from "lucide-react";
import { isValidElement, memo, type ReactNode, useDeferredValue } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { visible } from "../lib/format.ts";
import { CopyButton } from "../ui/controls.tsx";
import { CrashBarrier } from "../ui/states.tsx";

/** A link names the site that it really leads to. Anything but another site's web address stays text. */
const Link: Components["a"] = ({ href = "", children }) => {
  const url = URL.parse(href);
  if (!url || !/^https?:$/.test(url.protocol) || url.origin === location.origin) return children;
  return (
    <>
      <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
        {children}
      </a>
      {children !== href && <span className="faint"> ({url.host})</span>}
    </>
  );
};

/** Loading an image would send its address, and whatever a steered model wrote into it, to a stranger. */
const UnloadedImage: Components["img"] = ({ alt }) => (
  <span className="unloaded-image">
    <ImageOff /> Image not loaded{alt && `: ${visible(alt)}`}
  </span>
);

const CodeBlock: Components["pre"] = ({ children }) => (
  <div className="code-block">
    <pre>{children}</pre>
    {isValidElement<{ children?: string }>(children) && (
      <CopyButton text={children.props.children?.trimEnd() ?? ""} />
    )}
  </div>
);

const COMPONENTS: Components = { a: Link, img: UnloadedImage, pre: CodeBlock };

interface SyntaxNode {
  value?: string;
  readonly children?: SyntaxNode[];
}

/** After parsing, since a character may also be written as `&#x202e;`. */
function spellOutHidden(node: SyntaxNode): void {
  node.value &&= visible(node.value);
  for (const child of node.children ?? []) spellOutHidden(child);
}

/** What a model that is stuck on one token writes. Parsing it takes seconds, and overflows the stack. */
const RUNAWAY_NESTING = /^(?:[ \t]*(?:>|[-*+] |\d{1,9}[.)] )){32}/m;

const Parsed = memo(function Parsed({ text }: { text: string }): ReactNode {
  return (
    // A single tilde is a home folder here, not a strikethrough.
    <ReactMarkdown
      remarkPlugins={[[remarkGfm, { singleTilde: false }]]}
      rehypePlugins={[() => spellOutHidden]}
      components={COMPONENTS}
    >
      {text}
    </ReactMarkdown>
  );
});

/** A model's text. HTML in it is shown as it was written, and so is Markdown nested too deep to draw. */
export function Markdown({ text }: { text: string }): ReactNode {
  // A long answer may arrive faster than it can be parsed again.
  const settled = useDeferredValue(text);
  const plain = (): ReactNode => <p>{visible(settled)}</p>;
  return (
    <div className="markdown">
      <CrashBarrier fallback={plain}>
        {RUNAWAY_NESTING.test(settled) ? plain() : <Parsed text={settled} />}
      </CrashBarrier>
    </div>
  );
}
