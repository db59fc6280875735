import { common, createLowlight } from "lowlight";
import { chunksOf, type HighlightJob, type Span } from "./chunks";

const lowlight = createLowlight(common);

/** Our few colours, and highlight.js's names for what gets each. */
const COLOURS = {
  keyword: "keyword selector-tag doctag meta",
  string: "string regexp addition",
  number: "number literal symbol bullet variable template-variable",
  name: "title section name attr attribute selector-id selector-class",
  type: "type built_in",
  comment: "comment quote",
  deletion: "deletion",
};
const colourOf = new Map(
  Object.entries(COLOURS).flatMap(([colour, names]) => names.split(" ").map((name) => [`hljs-${name}`, colour])),
);

type Nodes = ReturnType<typeof lowlight.highlight>["children"];

function flatten(nodes: Nodes, colour: string): Span[] {
  return nodes.flatMap((node): Span[] => {
    if (node.type !== "element") return node.type === "text" ? [[node.value, colour]] : [];
    const [name = ""] = node.properties.className as string[];
    return flatten(node.children, colourOf.get(name) ?? colour);
  });
}

/** Returns the spans of each of the code's chunks. */
function highlight(language: string, code: string): Span[][] {
  if (!lowlight.registered(language)) return [];
  const rest = flatten(lowlight.highlight(language, code).children, "").reverse();
  return chunksOf(code).map((chunk) => {
    const spans: Span[] = [];
    for (let room = chunk.length; room > 0 && rest.length > 0;) {
      const [text, colour] = rest.pop() as Span;
      if (text.length > room) rest.push([text.slice(room), colour]);
      spans.push([text.slice(0, room), colour]);
      room -= text.length;
    }
    return spans;
  });
}

addEventListener("message", ({ data, ports: [reply] }: MessageEvent<HighlightJob>) => {
  reply?.postMessage(highlight(data.language, data.code).map((spans) => JSON.stringify(spans)));
});
