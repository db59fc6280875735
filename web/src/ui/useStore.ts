import { useSyncExternalStore } from "react";
import type { Store } from "../client/store";

export function useStore<State extends object>(store: Store<State>): State {
  return useSyncExternalStore(store.subscribe, () => store.state);
}

/** Watches one field, so that changes to the others, such as a streaming answer, render nothing. */
export function useField<State extends object, Key extends keyof State>(store: Store<State>, key: Key): State[Key] {
  return useSyncExternalStore(store.subscribe, () => store.state[key]);
}
