import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";

export interface PageEntry {
  /** The page also gets every path below this one. */
  path: string;
  title: string;
  icon: LucideIcon;
  /** From `lazy`, so that its code, styles and words load only when it is opened. */
  Page: ComponentType;
  /** Who sees it, if not every admin. */
  operatorOnly?: boolean;
}

/**
 * The administration, in the order of its menu. To add a page, add a line such as:
 *
 *     { path: "/admin/agents", title: texts("Agents", "智能体"), icon: Bot, Page: lazy(() => import("./admin/agents/AgentsPage")) },
 */
export const ADMIN_PAGES: readonly PageEntry[] = [];
