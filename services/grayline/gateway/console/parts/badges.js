// A tone is `critical`, `warning`, `info`, `unknown`, `ok` or `plain`. Each has a shape too, for those who miss the colour.
import { h } from "../core/dom.js";
import { words } from "../core/format.js";

export const HEALTH_WORDS = { ok: "No fault found", info: "Info", unknown: "Not reporting", warning: "Warning", critical: "Critical" };

export const mark = (tone, label) => h("i.mark", { class: tone, role: label && "img", "aria-label": label });
export const badge = (tone, ...text) => h("span.badge", { class: tone }, text);
export const severityBadge = (severity) => badge(severity, mark(severity), words(severity));
export const healthMark = (health) => mark(health, HEALTH_WORDS[health]);
export const healthBadge = (health) => badge(health, mark(health), HEALTH_WORDS[health]);
export const isLive = (incident) => ["open", "acknowledged"].includes(incident.status);

export const statusBadges = (incident) => [
  badge({ resolved: "ok", acknowledged: "info" }[incident.status] ?? "plain", words(incident.status)),
  incident.muted && badge("plain", "Muted"),
];
