import { language } from "../../language";
import { formatTime } from "../../ui/format";
import { t } from "./text";

/** When a task runs, as the server has it: by one of `cron` and `runAt`. */
export interface Timing {
  cron?: string | null;
  runAt?: string | null;
}

/** The same as its form holds it. `repeat` says which of the others count. */
interface Choice {
  repeat: keyof typeof t.repeats;
  /** As 09:30. */
  time: string;
  /** From "0", for Sunday. */
  weekday: string;
  cron: string;
  /** By the browser's clock, as 2030-01-31T09:00. */
  runAt: string;
}

const HOURLY = "0 * * * *";
const weekdayName = new Intl.DateTimeFormat(language, { weekday: "long" });

/** From Monday, which 1 January 2024 was. */
export const WEEKDAYS = [1, 2, 3, 4, 5, 6, 7].map((day) => ({
  value: String(day % 7),
  label: weekdayName.format(new Date(2024, 0, day)),
}));

export function choiceOf({ cron, runAt }: Timing): Choice {
  const choice: Choice = { repeat: "daily", time: "09:00", weekday: "1", cron: cron ?? "", runAt: "" };
  if (runAt) {
    const at = new Date(runAt);
    const local = new Date(at.getTime() - at.getTimezoneOffset() * 60_000);
    return { ...choice, repeat: "once", runAt: local.toISOString().slice(0, 16) };
  }
  if (!cron) return choice;
  const [, minute, hour, days] = /^(\d\d?) (\d\d?) \* \* (\*|1-5|[0-6])$/.exec(cron) ?? [];
  if (!minute || !hour || !days) return { ...choice, repeat: cron === HOURLY ? "hourly" : "cron" };
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (days === "*") return { ...choice, time };
  return days === "1-5"
    ? { ...choice, repeat: "weekdays", time }
    : { ...choice, repeat: "weekly", time, weekday: days };
}

export function timingOf({ repeat, time, weekday, cron, runAt }: Choice): Timing {
  if (repeat === "once") return { runAt: new Date(runAt).toISOString() };
  const days = `${time.split(":").map(Number).reverse().join(" ")} * *`;
  const lines = { daily: `${days} *`, weekdays: `${days} 1-5`, weekly: `${days} ${weekday}`, hourly: HOURLY, cron };
  return { cron: lines[repeat] };
}

export function describe(timing: Timing): string {
  if (timing.runAt) return formatTime(timing.runAt);
  const { repeat, time, weekday, cron } = choiceOf(timing);
  if (repeat === "cron") return cron;
  if (repeat === "hourly") return t.repeats.hourly;
  const day = WEEKDAYS.find(({ value }) => value === weekday)?.label ?? weekday;
  return `${repeat === "weekly" ? t.every(day) : t.repeats[repeat]} · ${time}`;
}
