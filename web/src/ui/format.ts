import { language } from "../language";

const count = new Intl.NumberFormat(language, { maximumFractionDigits: 1 });
const dateTime = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
const timeOfDay = new Intl.DateTimeFormat(language, { timeStyle: "short" });

export const formatNumber = (n: number) => count.format(n);

/** Takes a time in RFC 3339. */
export const formatTime = (time: string) => dateTime.format(new Date(time));

/** As `formatTime`, but without the date if that is today's. */
export function formatMoment(time: string): string {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dateTime).format(date);
}

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${count.format(bytes / 1024)} KB` : `${count.format(bytes / (1 << 20))} MB`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${count.format(ms / 1000)} s` : formatClock(ms);
}

/** As a stopwatch shows it: 0:07, 12:30, 1:02:03. */
export function formatClock(ms: number): string {
  const seconds = Math.max(Math.floor(ms / 1000), 0);
  const two = (n: number) => String(Math.floor(n) % 60).padStart(2, "0");
  const minutes = seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`;
  return `${minutes}:${two(seconds)}`;
}
