import type { Schemas } from "../../api/client";

export type Base = Schemas["KnowledgeBase"];

export const BASES_PATH = "/admin/knowledge";

export const inBase = (kb_id: string) => ({ params: { path: { kb_id } } });

export const embeds = (base: Base) => base.search_types.includes("vector");
