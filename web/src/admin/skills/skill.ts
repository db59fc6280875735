export interface Summary {
  name: string;
  description: string;
  updatedAt: string;
}

export interface Skill extends Summary {
  /** All of SKILL.md. */
  content: string;
  files: { name: string }[];
}

export const pathOf = (name: string) => `/skills/${encodeURIComponent(name)}`;

/** Tells a skill's draft from those of other things, whose ids have prefixes. */
export const idOf = (name: string) => `skill:${name}`;

/** What follows the front matter, which the server keeps when it is sent this alone. */
export const bodyOf = (content: string) => content.replace(/^\s*---[ \t]*\n.*?\n---[ \t]*(\n|$)/s, "");
