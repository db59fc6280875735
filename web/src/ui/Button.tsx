import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import styles from "./ui.module.css";

interface Look {
  variant?: "plain" | "outline" | "primary" | "danger" | "link";
  small?: boolean;
}

interface ButtonProps extends Look, Omit<ComponentProps<"button">, "className"> {
  /** While what it started is under way. It stays focused, and takes no clicks. */
  busy?: boolean;
}

export function Button({ variant = "plain", small, busy, onClick, ...props }: ButtonProps) {
  return (
    <button
      type="button"
      {...props}
      className={styles.button}
      data-variant={variant}
      data-small={small}
      aria-busy={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
    />
  );
}

export function IconButton({ label, ...props }: ButtonProps & { label: string }) {
  return <Button aria-label={label} title={label} data-icon {...props} />;
}

/** A link to another page of the console, with the look of a button. */
export function LinkButton({ variant = "outline", small, ...props }: Look & { href: string; children: ReactNode }) {
  return <Link {...props} className={styles.button} data-variant={variant} data-small={small} />;
}
