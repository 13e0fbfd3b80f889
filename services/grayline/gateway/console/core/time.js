// Moments, in the zone that the person chose. Each takes RFC 3339 text or milliseconds.
import { duration } from "./format.js";
import { preferences } from "./preferences.js";
import { now } from "./session.js";

const STYLES = {
  seconds: { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
  minutes: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  day: { month: "short", day: "numeric" },
  date: { year: "numeric", month: "short", day: "numeric" },
  zone: { timeZoneName: "short" },
};
// Making one costs far more than using it.
const formatters = new Map();

function formatter(style) {
  const key = `${style} ${preferences.zone}`;
  const timeZone = preferences.zone === "UTC" ? "UTC" : undefined;
  if (!formatters.has(key)) formatters.set(key, new Intl.DateTimeFormat("en-US", { ...STYLES[style], timeZone }));
  return formatters.get(key);
}

export const millis = (moment) => new Date(moment).getTime();
export const clock = (moment, style = "seconds") => formatter(style).format(millis(moment));
export const zoneName = (moment = now()) => formatter("zone").formatToParts(millis(moment)).at(-1).value;
export const fullTime = (moment) => `${clock(moment, "date")}, ${clock(moment)} ${zoneName(moment)}`;

/** With the day, unless that is today. */
export const shortTime = (moment) =>
  clock(moment, "date") === clock(now(), "date") ? clock(moment) : `${clock(moment, "day")}, ${clock(moment, "minutes")}`;

export const secondsSince = (moment) => (now() - millis(moment)) / 1000;

export function relative(moment) {
  const seconds = secondsSince(moment);
  if (Math.abs(seconds) < 5) return "just now";
  const span = Math.abs(seconds) >= 60 && Math.abs(seconds) < 120 ? "1 min" : duration(Math.abs(seconds));
  return seconds < 0 ? `in ${span}` : `${span} ago`;
}
