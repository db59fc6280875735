import type { ComponentProps } from "react";
import styles from "./ui.module.css";

interface ButtonProps extends Omit<ComponentProps<"button">, "className"> {
  variant?: "plain" | "outline" | "primary" | "danger" | "link";
}

export function Button({ variant = "plain", ...props }: ButtonProps) {
  return <button type="button" {...props} className={styles.button} data-variant={variant} />;
}

export function IconButton({ label, ...props }: ButtonProps & { label: string }) {
  return <Button aria-label={label} title={label} data-icon {...props} />;
}
