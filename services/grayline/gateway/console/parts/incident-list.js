// Incidents in brief, one to a row.
import { h, joined } from "../core/dom.js";
import { counted, sentence, slowdown, words } from "../core/format.js";
import { links } from "../core/links.js";
import { isLive, mark, statusBadges } from "./badges.js";
import { panel, quiet, folded } from "./layout.js";
import { ago } from "./names.js";

function impact({ jobs, gpus, slowdown: share }) {
  if (!jobs.length) return h("span.note", "No job affected");
  const reach = joined([counted(jobs.length, "job"), gpus && counted(gpus, "GPU")], " · ");
  return [share >= 0.02 && h("strong", slowdown(share)), h("span.note", reach)];
}

function row(incident) {
  const about = [words(incident.severity), words(incident.kind), incident.team, counted(incident.event_count, "event")];
  return h("a.row.incident-row", { key: incident.id, href: links.incident(incident.id), "data-row": true, class: (!isLive(incident) || incident.muted) && "faded" },
    mark(incident.severity),
    h("div.what", h("strong", sentence(incident.summary)), h("span.note", joined(about, " · "))),
    h("div.impact", impact(incident)),
    h("div.state", h("div", statusBadges(incident)), h("span.note", ago(incident.opened_at))));
}

export const incidentList = (incidents) => h("div.rows", incidents.map(row));

export const incidentPanel = (incidents, otherwise) =>
  panel("Incidents", { flush: true }, incidents.length ? folded(incidents, 5, incidentList) : quiet(otherwise));
