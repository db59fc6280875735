import { Search } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import styles from "./ui.module.css";

const PAUSE_MS = 200;

/** Calls `onSearch` when the typing pauses. */
export function SearchBox({ label, onSearch }: { label: string; onSearch: (text: string) => void }) {
  const [typed, setTyped] = useState<string | null>(null);
  const search = useEffectEvent(onSearch);
  useEffect(() => {
    if (typed === null) return;
    const timer = setTimeout(() => search(typed.trim()), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label className={styles.search}>
      <Search />
      <input type="search" aria-label={label} placeholder={label} onChange={(event) => setTyped(event.target.value)} />
    </label>
  );
}
