import { LoaderCircle } from "lucide-react";
import styles from "./ui.module.css";

export function Spinner({ label }: { label: string }) {
  return <LoaderCircle role="img" aria-label={label} className={styles.spinner} />;
}
