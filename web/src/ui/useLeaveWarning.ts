import { useEffect } from "react";

/** While something is unfinished, has the browser ask before the tab is closed or reloaded. */
export function useLeaveWarning(unfinished: boolean): void {
  useEffect(() => {
    if (!unfinished) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [unfinished]);
}
