import { ADMIN_PAGES, type PageEntry } from "../pages";
import { useSession } from "./session";

/** The pages of the administration that the user may open. */
export function useAdminPages(): readonly PageEntry[] {
  const { isAdmin, isOperator } = useSession();
  return ADMIN_PAGES.filter((page) => (page.operatorOnly ? isOperator : isAdmin));
}
