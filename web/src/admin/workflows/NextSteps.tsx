import { Link2, Plus, Unlink } from "lucide-react";
import { Button, IconButton } from "../../ui/Button";
import { Menu, MenuItem } from "../../ui/Menu";
import { Row } from "../../ui/Page";
import type { Draft } from "./draft";
import styles from "./editor.module.css";
import {
  branchesOf,
  connect,
  edgesFrom,
  findNode,
  isBranching,
  remove,
  targetsFor,
  type Graph,
  type Node,
  type Outlet,
} from "./graph";
import { branchName, iconOf, nodeName, typeName, type NodeType } from "./nodeTypes";
import { TypeIcon } from "./Status";
import { t } from "./text";

export interface NextStepsProps {
  graph: Graph;
  node: Node;
  types: readonly NodeType[];
  edit: Draft["edit"];
  onAdd: (type: string, after: Outlet) => void;
  onSelect: (id: string | undefined) => void;
}

/** A node's edges as a list, so that a graph can be built without dragging. */
export function NextSteps(props: NextStepsProps) {
  return branchesOf(props.graph, props.node).map((branch) => <Branch key={branch} {...props} branch={branch} />);
}

function Branch({ graph, node, branch, types, edit, onAdd, onSelect }: NextStepsProps & { branch: string }) {
  const outlet = { source: node.id, branch };
  const title = isBranching(node) ? `${t.next} · ${branchName(node, branch)}` : t.next;
  const targets = targetsFor(graph, outlet);
  return (
    <div className={styles.group} role="group" aria-label={title}>
      <header>
        <h3>{title}</h3>
      </header>
      {edgesFrom(graph, node, branch).map((edge, i) => {
        const target = findNode(graph, edge.target);
        return (
          target && (
            <div key={i} className={styles.line}>
              <TypeIcon type={target.type} />
              <button type="button" onClick={() => onSelect(target.id)}>
                {nodeName(target)}
              </button>
              <IconButton label={t.disconnect} onClick={() => edit((held) => remove(held, [], [edge]))}>
                <Unlink />
              </IconButton>
            </div>
          )
        );
      })}
      <Row>
        <Menu
          align="start"
          trigger={
            <Button variant="outline" small>
              <Plus />
              {t.addNode}
            </Button>
          }
        >
          {types
            .filter(({ type }) => type !== "start")
            .map(({ type }) => (
              <MenuItem key={type} icon={iconOf(type)} onClick={() => onAdd(type, outlet)}>
                {typeName(type)}
              </MenuItem>
            ))}
        </Menu>
        <Menu
          align="start"
          trigger={
            <Button variant="outline" small disabled={targets.length === 0}>
              <Link2 />
              {t.connectTo}
            </Button>
          }
        >
          {targets.map((target) => (
            <MenuItem
              key={target.id}
              icon={iconOf(target.type)}
              onClick={() => edit((held) => connect(held, outlet, target.id))}
            >
              {nodeName(target)}
            </MenuItem>
          ))}
        </Menu>
      </Row>
    </div>
  );
}
