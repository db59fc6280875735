import { CircleAlert, CircleCheck } from "lucide-react";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Menu, MenuItem } from "../../ui/Menu";
import styles from "./editor.module.css";
import { findNode, type Graph } from "./graph";
import { iconOf, nodeName } from "./nodeTypes";
import { describeProblem, toneOf } from "./problems";
import { t } from "./text";
import type { Problem } from "./workflow";

interface ChecklistProps {
  graph: Graph;
  problems: readonly Problem[];
  onSelect: (id: string | undefined) => void;
}

/** All that keeps a graph from being published. */
export function Checklist({ graph, problems, onSelect }: ChecklistProps) {
  if (problems.length === 0) {
    return (
      <Badge tone="good">
        <CircleCheck />
        {t.noProblems}
      </Badge>
    );
  }
  const trigger = (
    <Button variant="outline" small data-tone={toneOf(problems)}>
      <CircleAlert />
      {t.problemCount(problems.length)}
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      {problems.map((problem, i) => {
        const node = findNode(graph, problem.node_id);
        return (
          <MenuItem key={i} icon={node ? iconOf(node.type) : CircleAlert} onClick={() => onSelect(node?.id)}>
            <span className={styles.problem}>
              {node && <small>{nodeName(node)}</small>}
              {describeProblem(problem)}
            </span>
          </MenuItem>
        );
      })}
    </Menu>
  );
}
