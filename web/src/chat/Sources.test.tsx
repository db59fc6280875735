import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import type { ToolCall } from "../client/run";
import { SourcesContext } from "../markdown/Citation";
import { emptyDocument, extend } from "../markdown/document";
import { sourcesOf } from "./Sources";

const calls = (...outputs: string[]) => outputs.map((output) => ({ output }) as ToolCall);
const found = (n: number) => JSON.stringify({ sources: [{ n, document: "guide.pdf", text: "passage" }] });

test("sources come from every search, and from nothing that only looks like one", () => {
  const others = ['{"sources":[{"n":3,"document":{}}]}', '{"sources":[null]}', '{"sources":7}', '{"sources":[', "text"];
  others.push('{"sources":[{"n":4,"document":"a","text":"b","page":{"toString":0}}]}');
  expect([...sourcesOf(calls(found(1), ...others, found(2))).keys()]).toEqual([1, 2]);
});

test.each([
  ["a [1] b", ["1"]],
  ["a [1][2] b【2】", ["1", "2", "2"]],
  ["a [1, 2]", ["1", "2"]],
  ["a [3], `x[1]`, [see [1]](https://example.com)", []],
])("%j cites %j", (text, numbers) => {
  const html = renderToStaticMarkup(
    <SourcesContext value={sourcesOf(calls(found(1), found(2)))}>{extend(emptyDocument, text).blocks}</SourcesContext>,
  );
  expect(Array.from(html.matchAll(/aria-label="Source (\d)"/g), (match) => match[1])).toEqual(numbers);
});
