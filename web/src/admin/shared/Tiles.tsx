import { OptionLabel, type Option } from "../../ui/Menu";
import styles from "./shared.module.css";

interface TilesProps<Tile> {
  options: readonly Tile[];
  onChoose: (option: Tile) => void;
}

/** The kinds of thing that can be made, to begin with one. */
export function Tiles<Tile extends Option<string>>({ options, onChoose }: TilesProps<Tile>) {
  return (
    <div className={styles.tiles}>
      {options.map((option) => (
        <button key={option.value} type="button" onClick={() => onChoose(option)}>
          <OptionLabel option={option} />
        </button>
      ))}
    </div>
  );
}
