import { Shelf } from "../../client/shelf";
import { useSession } from "../../shell/session";

/** Returns where this user's unsaved graphs are kept, by the id of their workflow. */
export function useShelf(): Shelf {
  return new Shelf(localStorage, `larkpal.graph.${useSession().user}.`);
}
