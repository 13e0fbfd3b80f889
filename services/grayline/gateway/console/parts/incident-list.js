// Incidents in brief, one to a row.
import { h, joined } from "../core/dom.js";
import { counted, isSlow, slowdown, words } from "../core/format.js";
import { links } from "../core/links.js";
import { isLive, mark, statusBadges } from "./badges.js";
import { panel, quiet, folded } from "./layout.js";
import { ago, unbroken } from "./names.js";

/** A job's lost time is put down to one incident, however many touch it. Where its GPUs are not known, to none. */
export const isToBlame = ({ gpus, gpu_hours_lost: lost }) => lost != null || gpus == null;

function impact(incident) {
  const { jobs, gpus, slowdown: share } = incident;
  if (!jobs.length) return h("span.note", "No job affected");
  const reach = joined([counted(jobs.length, "job"), gpus && counted(gpus, "GPU")], " · ");
  return [isSlow(share) && isToBlame(incident) && h("strong", slowdown(share)), h("span.note", reach)];
}

function row(incident) {
  const about = [words(incident.severity), words(incident.kind), incident.team, counted(incident.event_count, "event")];
  return h("a.row.incident-row", { key: incident.id, href: links.incident(incident.id), "data-row": true, class: (!isLive(incident) || incident.muted) && "faded" },
    mark(incident.severity),
    h("div.what", h("strong", unbroken(incident.summary)), h("span.note", joined(about, " · "))),
    h("div.impact", impact(incident)),
    h("div.state", h("div", statusBadges(incident)), h("span.note", ago(incident.opened_at))));
}

export const incidentList = (incidents) => h("div.rows", incidents.map(row));

export const incidentPanel = (incidents, otherwise) =>
  panel("Incidents", { flush: true }, incidents.length ? folded(incidents, 5, incidentList) : quiet(otherwise));
