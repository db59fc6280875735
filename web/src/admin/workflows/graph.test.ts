import { expect, test } from "vitest";
import { Shelf } from "../../client/shelf";
import { Draft } from "./draft";
import {
  branchesOf,
  changeCondition,
  changeNode,
  complete,
  freeId,
  remove,
  targetsFor,
  type Graph,
  type Node,
} from "./graph";
import { arrange, placeAfter, positioned } from "./layout";
import { inExpression, inputsOf, referencesFor } from "./references";

const fork: Node = {
  id: "if",
  type: "condition",
  config: { conditions: [{ output: "a" }, { output: "b" }, { output: "a" }] },
};
const ask: Node = { id: "ask", type: "approval" };
const graph = complete({
  nodes: [
    { id: "end", type: "end", config: { output: "{{llm_1.result}}" } },
    { id: "start", type: "start" },
    fork,
    ask,
    { id: "llm_1", type: "llm", config: { output_variable: "answer" } },
  ],
  edges: [
    { source: "start", target: "if" },
    { source: "if", target: "llm_1", source_handle: "b" },
    { source: "if", target: "ask", source_handle: "a" },
    { source: "ask", target: "end" },
    { source: "llm_1", target: "end" },
  ],
});
const handles = ({ edges }: Graph) => edges.flatMap((edge) => edge.source_handle ?? []);
const places = ({ nodes }: Graph) => Object.fromEntries(nodes.map(({ id, position }) => [id, position]));

test("edges follow their branch, unless another condition still has it", () => {
  expect(handles(changeCondition(graph, fork, 1, { output: "c" }))).toEqual(["c", "a"]);
  expect(handles(changeCondition(graph, fork, 1, null))).toEqual(["a"]);
  expect(handles(changeCondition(graph, fork, 0, { output: "c" }))).toEqual(["b", "a"]);
  expect(handles(changeCondition(graph, fork, 0, null))).toEqual(["b", "a"]);
});

test("every edge has a branch to be drawn from", () => {
  expect(branchesOf(graph, ask)).toEqual(["approved", "rejected"]);
  expect(branchesOf({ ...graph, edges: [{ source: "if", target: "end" }] }, fork)).toEqual(["a", "b", ""]);
});

test("no edge is offered that closes a cycle or is there already", () => {
  const ids = (branch: string) => targetsFor(graph, { source: "ask", branch }).map(({ id }) => id);
  expect(ids("approved")).toEqual(["llm_1"]);
  expect(ids("rejected")).toEqual(["end", "llm_1"]);
});

test("a new node does not inherit the references to a deleted one", () => {
  expect(freeId(remove(graph, ["llm_1"]), "llm")).toBe("llm_2");
});

test("a node is offered only what is upstream of it", () => {
  const inputs = inputsOf({ ...graph, variables: [{ name: "input.first name" }, { name: "other" }] }, [
    "n",
    "first name",
  ]);
  const paths = (id: string) => referencesFor(graph, id, inputs).map(({ path }) => path);
  expect(paths("ask")).toEqual(["if.result", 'input["first name"]', "input.n", "input"]);
  expect(paths("end").slice(0, 3)).toEqual(["ask.result", "answer", "if.result"]);
  expect(["node-1.result", "a.result"].map(inExpression)).toEqual(["${node-1.result}", "a.result"]);
});

test("a graph is laid out from left to right, with branches in their order", () => {
  const arranged = arrange(graph);
  expect(places(arranged)).toEqual({
    start: { x: 0, y: 0 },
    if: { x: 288, y: 0 },
    ask: { x: 576, y: -96 },
    llm_1: { x: 576, y: 96 },
    end: { x: 864, y: -34 },
  });
  expect(Object.values(places(arranged))).not.toContainEqual(placeAfter(arranged, { source: "start", branch: "" }));

  const moved = changeNode(arranged, "end", { position: { x: 5000, y: 7 } });
  expect(positioned(moved)).toBe(moved);
  const piled = { ...graph, nodes: graph.nodes.map((node) => ({ ...node, position: { x: 0, y: 0 } })) };
  expect(positioned(piled)).toEqual(arranged);
});

function emptyShelf(): Shelf {
  const held = new Map<string, string>();
  const storage = {
    getItem: (key: string) => held.get(key) ?? null,
    setItem: held.set.bind(held),
    removeItem: held.delete.bind(held),
  };
  return new Shelf(storage as unknown as Storage, "");
}

const named = (name: string) => (held: Graph) => changeNode(held, "ask", { name });

test("typing is undone as one edit, which leaves nothing to restore", () => {
  const shelf = emptyShelf();
  const draft = new Draft(shelf, "wf", graph);
  for (const name of ["A", "As", "Ask"]) draft.edit(named(name), "name");
  expect(new Draft(shelf, "wf", graph).state).toMatchObject({ graph: draft.state.graph, restored: true });
  draft.undo();
  expect(new Draft(shelf, "wf", graph).state.dirty).toBe(false);
  draft.redo();
  expect(draft.state.graph).toEqual(named("Ask")(arrange(graph)));
});

test("a draft follows the server only while it has nothing to lose", () => {
  const shelf = emptyShelf();
  const draft = new Draft(shelf, "wf", graph);
  const [theirs, later] = [named("Theirs")(graph), named("Later")(graph)];
  draft.follow(theirs);
  expect(draft.state).toMatchObject({ graph: arrange(theirs), dirty: false });
  draft.edit(named("Mine"));
  draft.follow(later);
  expect(draft.state.graph).toEqual(named("Mine")(arrange(graph)));
  expect(new Draft(shelf, "wf", later).isBehind(later)).toBe(true);
});

test("what is typed during a save is still unsaved after it", () => {
  const draft = new Draft(emptyShelf(), "wf", graph);
  draft.edit(named("Sent"));
  const sent = draft.state.graph;
  draft.edit(named("Typed since"));
  draft.saved(sent, sent);
  expect([draft.state.dirty, draft.isBehind(sent)]).toEqual([true, false]);
});
