import {
  BookOpen,
  Bot,
  CalendarClock,
  Cpu,
  Plug,
  Settings,
  Sparkles,
  Workflow,
  Wrench,
  type LucideIcon,
} from "lucide-react";
import { lazy, type ComponentType } from "react";
import { texts } from "./language";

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

/** The administration, in the order of its menu. */
export const ADMIN_PAGES: readonly PageEntry[] = [
  {
    path: "/admin/agents",
    title: texts<string>("Agents", "智能体"),
    icon: Bot,
    Page: lazy(() => import("./admin/agents/AgentsPage")),
  },
  {
    path: "/admin/workflows",
    title: texts<string>("Workflows", "工作流"),
    icon: Workflow,
    Page: lazy(() => import("./admin/workflows/WorkflowsPage")),
  },
  {
    path: "/admin/knowledge",
    title: texts<string>("Knowledge bases", "知识库"),
    icon: BookOpen,
    Page: lazy(() => import("./admin/knowledge/KnowledgePage")),
  },
  {
    path: "/admin/models",
    title: texts<string>("Models", "模型"),
    icon: Cpu,
    Page: lazy(() => import("./admin/models/ModelsPage")),
  },
  {
    path: "/admin/tools",
    title: texts<string>("Tools", "工具"),
    icon: Wrench,
    Page: lazy(() => import("./admin/tools/ToolsPage")),
  },
  {
    path: "/admin/mcp",
    title: texts<string>("MCP servers", "MCP 服务"),
    icon: Plug,
    Page: lazy(() => import("./admin/mcp/ServersPage")),
  },
  {
    path: "/admin/skills",
    title: texts<string>("Skills", "技能"),
    icon: Sparkles,
    Page: lazy(() => import("./admin/skills/SkillsPage")),
    operatorOnly: true,
  },
  {
    path: "/admin/schedules",
    title: texts<string>("Scheduled tasks", "定时任务"),
    icon: CalendarClock,
    Page: lazy(() => import("./admin/schedules/SchedulesPage")),
  },
  {
    path: "/admin/settings",
    title: texts<string>("Settings", "设置"),
    icon: Settings,
    Page: lazy(() => import("./admin/settings/SettingsPage")),
  },
];
