import { useState, type ReactNode } from "react";

/** Holds the one dialog that a page has open. Render `overlay`. */
export function useOverlay() {
  const [overlay, open] = useState<ReactNode>(null);
  return { overlay, open, close: () => open(null) };
}
