import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { emptyDocument, extend, type MarkdownDocument } from "./document";

const markup = (document: MarkdownDocument) => renderToStaticMarkup(document.blocks);
const html = (source: string) => markup(extend(emptyDocument, source));

test.each([
  ["| a |\n|--:|\n| 1 |", '<td data-align="right">1</td>'],
  ["~~no~~", "<s>no</s>"],
  ["- [x] done", 'checked=""'],
  ["see https://example.com/a.", 'href="https://example.com/a"'],
  ["**注意：**这里", "<strong>注意：</strong>"],
  ["3. three", '<ol start="3">'],
  ["```go\na < b\n```", ">a &lt; b</span></pre>"],
  ["![cat](https://example.com/c.png)", 'rel="noopener noreferrer nofollow">cat</a>'],
])("renders %j", (source, expected) => {
  expect(html(source)).toContain(expected);
});

test.each([
  "<script>alert(1)</script> <img src=x onerror=alert(1)>",
  "[a](javascript:alert(1)) [b](JaVa&#83;cript:alert(1)) <javascript:alert(1)>",
  "[a](data:text/html,x) [b](//example) [c](/api/chat/sessions) ![d](data:image/png;base64,AA)",
  "[a][b]\n\n[b]: vbscript:x",
])("%j stays text", (source) => {
  expect(html(source).replaceAll(/<\/?p>/g, "")).not.toContain("<");
});

test.each([">", "*", "[", "- "])("survives %j nested 20,000 deep", (opener) => {
  expect(html(`${opener.repeat(20_000)}core${opener.repeat(20_000)}\n\nafter`)).toMatch(/core.*after/s);
});

test("streaming in any pieces renders what the whole text does", () => {
  const parts = [
    "text 好😀",
    "\n",
    "\n\n",
    "\r\n",
    "- a",
    "1. b",
    "  ",
    "```",
    "# h",
    "> q",
    "a|b\n-|-\n",
    "---",
    "**",
  ];
  let seed = 1;
  const random = (n: number) => (seed = (seed * 48271) % 0x7fffffff) % n;
  for (let round = 0; round < 500; round++) {
    const source = Array.from({ length: 40 }, () => parts[random(parts.length)]).join("");
    let document = emptyDocument;
    while (document.source !== source)
      document = extend(document, source.slice(0, document.source.length + 1 + random(8)));
    expect(markup(document), JSON.stringify(source)).toBe(html(source));
  }
});

test("text that is withdrawn is removed", () => {
  expect(markup(extend(extend(emptyDocument, "a\n\nb\n\nc\n\nd"), "x"))).toBe("<p>x</p>");
});

test("a 200 KB answer is not parsed again as it grows", () => {
  const source = "## Title\n\nSome **bold** words, and then a few more of them.\n\n- one\n- two\n\n".repeat(2800);
  let document = emptyDocument;
  let parsed = 0;
  for (let length = 0; length < source.length; length += 50) {
    parsed += length - document.settledLength;
    document = extend(document, source.slice(0, length));
  }
  expect(parsed).toBeLessThan(3 * source.length);
});
