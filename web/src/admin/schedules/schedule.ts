import type { Timing } from "./timing";

export interface Schedule extends Timing {
  id: string;
  name: string;
  prompt: string;
  timezone: string;
  enabled: boolean;
  sessionId: string | null;
  nextRunAt: string | null;
}

export const SCHEDULES = "/scheduled-tasks";
export const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const routeOf = ({ id }: Schedule) => `${SCHEDULES}/${id}`;
export const titleOf = ({ name, prompt }: Schedule) => name || Array.from(prompt).slice(0, 40).join("");
