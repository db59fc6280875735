import MarkdownIt, { type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import { createElement, Fragment, type ReactNode } from "react";
import { withCitations } from "./Citation";
import { CodeBlock } from "./CodeBlock";

// Tokens become React elements, never HTML, so whatever a model writes can only be text.
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true }).use(cjkFriendly);
parser.linkify.set({ fuzzyLink: false }); // main.py and README.md are not sites
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

/** Markup nested deeper than this is shown as its text. Further down, the parser drops text and React's stack ends. */
const MAX_DEPTH = 40;

parser.block.ruler.before("table", "too_deep", (state, line) => {
  if (state.level < MAX_DEPTH) return false;
  state.push("text", "", 0).content = state.getLines(line, line + 1, state.blkIndent, true);
  state.line = line + 1;
  return true;
});

/** A top-level block, such as a paragraph or a whole list. */
interface Block {
  /** The line of the source on which it starts. */
  line: number;
  tokens: Token[];
}

export function parseBlocks(source: string): Block[] {
  const blocks: Block[] = [];
  for (const token of parser.parse(source, {})) {
    if (token.level === 0 && token.map) blocks.push({ line: token.map[0], tokens: [] });
    blocks.at(-1)?.tokens.push(token);
  }
  return blocks;
}

export function renderTokens(tokens: readonly Token[]): ReactNode {
  const parents: { token: Token; siblings: ReactNode[] }[] = [];
  let nodes: ReactNode[] = [];
  let tooDeep = 0;
  for (const [i, token] of tokens.entries()) {
    if (token.type === "text" && !parents.some((parent) => parent.token.tag === "a")) {
      nodes.push(withCitations(token.content));
    } else if (token.nesting === 0) {
      nodes.push(leaf(token, tokens[i - 2]?.type === "list_item_open"));
    } else if (tooDeep > 0 || (token.nesting === 1 && parents.length === MAX_DEPTH)) {
      tooDeep += token.nesting;
    } else if (token.nesting === 1) {
      parents.push({ token, siblings: nodes });
      nodes = [];
    } else {
      const parent = parents.pop();
      parent?.siblings.push(container(parent.token, keyed(nodes)));
      nodes = parent?.siblings ?? nodes;
    }
  }
  return keyed(nodes);
}

/** Text grows at its end, so a node's position is its identity. */
function keyed(nodes: ReactNode[]): ReactNode {
  if (nodes.length === 1) return nodes[0];
  return nodes.map((node, i) => (typeof node === "string" ? node : <Fragment key={i}>{node}</Fragment>));
}

function container(token: Token, children: ReactNode): ReactNode {
  if (token.hidden) return children;
  switch (token.tag) {
    case "a":
      return link(attribute(token, "href"), children);
    case "ol":
      return <ol start={Number(attribute(token, "start") || 1)}>{children}</ol>;
    case "table":
      return (
        <div data-scrolls tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    case "th":
    case "td":
      return createElement(token.tag, { "data-align": attribute(token, "style").split(":")[1] }, children);
    default:
      return createElement(token.tag, null, children);
  }
}

function leaf(token: Token, startsItem: boolean): ReactNode {
  switch (token.type) {
    case "inline":
      return inline(token, startsItem);
    case "fence":
    case "code_block":
      return <CodeBlock language={token.info.trim().split(/\s/)[0] ?? ""} code={token.content.replace(/\n$/, "")} />;
    case "code_inline":
      return <code>{token.content}</code>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      // Loading an image would tell its host whatever the model put in the URL.
      return link(attribute(token, "src"), token.content || attribute(token, "src"));
    default:
      return token.content;
  }
}

function inline(token: Token, startsItem: boolean): ReactNode {
  const children = token.children ?? [];
  const task = startsItem && children[0]?.type === "text" && /^\[([ xX])\] (.*)$/s.exec(children[0].content);
  if (!task) return renderTokens(children);
  return (
    <>
      <input type="checkbox" checked={task[1] !== " "} disabled /> {task[2]}
      {renderTokens(children.slice(1))}
    </>
  );
}

function link(href: string, children: ReactNode): ReactNode {
  if (!href) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

function attribute(token: Token, name: string): string {
  return String(token.attrGet(name) ?? "");
}
