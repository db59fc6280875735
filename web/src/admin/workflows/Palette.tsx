import { DRAGGED } from "./Canvas";
import styles from "./editor.module.css";
import { typeName, type NodeType } from "./nodeTypes";
import { TypeIcon } from "./Status";
import { t } from "./text";

export function Palette({ types, onAdd }: { types: readonly NodeType[]; onAdd: (type: string) => void }) {
  return (
    <div className={styles.palette} role="group" aria-label={t.addNode}>
      <span>{t.addNode}</span>
      {types.map(({ type, description }) => (
        <button
          key={type}
          type="button"
          draggable
          title={t.typeHints[type] ?? description}
          onClick={() => onAdd(type)}
          onDragStart={(event) => event.dataTransfer.setData(DRAGGED, type)}
        >
          <TypeIcon type={type} />
          {typeName(type)}
        </button>
      ))}
    </div>
  );
}
