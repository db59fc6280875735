import { Handle, Position, type Node as FlowNode, type NodeProps } from "@xyflow/react";
import { memo } from "react";
import styles from "./canvas.module.css";
import type { NodeRun } from "./execution";
import { isBranching, type Node } from "./graph";
import { branchName, nodeName } from "./nodeTypes";
import { describeProblem, toneOf } from "./problems";
import { RunMark, TypeIcon } from "./Status";
import type { Problem } from "./workflow";

/** How much of a streaming text the card shows. The panel has all of it. */
const TAIL = 160;

export type Card = FlowNode<
  { node: Node; summary: string; branches: string[]; problems: Problem[]; run?: NodeRun },
  "card"
>;

/** A handle's id is its branch's index, since React Flow puts ids into selectors. */
export const NodeCard = memo(function NodeCard({ data, isConnectable }: NodeProps<Card>) {
  const { node, summary, branches, problems, run } = data;
  const outlet = (index: number) => (
    <Handle type="source" id={String(index)} position={Position.Right} isConnectable={isConnectable} />
  );
  return (
    <div
      className={styles.card}
      data-status={run?.status}
      data-problem={problems.length > 0 ? toneOf(problems) : undefined}
    >
      <header>
        {node.type !== "start" && <Handle type="target" position={Position.Left} isConnectable={isConnectable} />}
        <TypeIcon type={node.type} />
        <strong>{nodeName(node)}</strong>
        {run && <RunMark run={run} />}
        <small>{summary}</small>
        {!isBranching(node) && branches.length > 0 && outlet(0)}
      </header>
      {isBranching(node) &&
        branches.map((branch, i) => (
          <div key={i} className={styles.branch} data-taken={run?.handle === branch}>
            <span>{branchName(node, branch)}</span>
            {outlet(i)}
          </div>
        ))}
      <Note run={run} problems={problems} />
    </div>
  );
}, looksTheSame);

/** While one node streams, the others are not drawn again. */
function looksTheSame({ data: a }: NodeProps<Card>, { data: b }: NodeProps<Card>): boolean {
  const parts = ({ problems, ...rest }: Card["data"]) => [problems.length, ...problems, ...Object.values(rest)];
  const others = parts(b);
  return parts(a).every((part, i) => part === others[i]);
}

function Note({ run, problems }: { run?: NodeRun; problems: Problem[] }) {
  const [tone, text] =
    run?.status === "running" && run.content
      ? ["accent", run.content.slice(-TAIL)]
      : problems[0]
        ? [toneOf(problems), describeProblem(problems.find(({ is_unfinished }) => !is_unfinished) ?? problems[0])]
        : ["danger", run?.error?.message];
  if (!text) return null;
  return (
    <p className={styles.note} data-tone={tone}>
      <span>{text}</span>
    </p>
  );
}
