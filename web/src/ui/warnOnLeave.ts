/** Has the browser ask before it closes or reloads a tab with something unfinished, until the returned function is called. */
export function warnOnLeave(isUnfinished: () => boolean): () => void {
  const warn = (event: Event) => isUnfinished() && event.preventDefault();
  addEventListener("beforeunload", warn);
  return () => removeEventListener("beforeunload", warn);
}
