// From the top: the cause, what it costs, where it is and what to do; then the proof.
import { get } from "../../core/api.js";
import { h, joined } from "../../core/dom.js";
import { UNKNOWN, counted, duration, isSlow, number, rounded, sentence, slowdown, words } from "../../core/format.js";
import { links, path } from "../../core/links.js";
import { badge, severityBadge, statusBadges } from "../../parts/badges.js";
import { isToBlame } from "../../parts/incident-list.js";
import { jobList } from "../../parts/job-list.js";
import { columns, figures, heading, notice, panel } from "../../parts/layout.js";
import { ago, at, causeLinks, placeLink, unbroken } from "../../parts/names.js";
import { timeline } from "../../parts/timeline.js";
import { actions, commentForm, verdictPanel } from "./actions.js";
import { inferred, nextStep, runbook } from "./advice.js";
import { measured, notMeasured, ruledOut } from "./evidence.js";
import { topology } from "./topology.js";

function cost(incident) {
  const known = (field) => incident.job_impact.map((job) => job[field]).filter((value) => value != null);
  const sum = (values) => (values.length ? values.reduce((total, value) => total + value) : null);
  const [slowdowns, gpus, lost] = [known("slowdown"), sum(known("gpus")), sum(known("gpu_hours_lost"))];
  const worst = slowdowns.length ? Math.max(...slowdowns) : null;
  const hasJobs = incident.jobs.length > 0;
  const blamed = isToBlame({ gpus, gpu_hours_lost: lost });
  let paceNote = slowdowns.length > 1 ? "the worst job" : "against its usual";
  if (worst == null) paceNote = "no slowdown measured";
  else if (isSlow(worst) && !blamed) paceNote = "but not put down to this";
  return figures([
    { label: "Jobs affected", value: hasJobs ? number(incident.jobs.length) : "None", note: gpus > 0 && `holding ${counted(gpus, "GPU")}` },
    hasJobs && { label: "Step time", value: slowdown(worst), tone: isSlow(worst) && blamed && "critical", note: paceNote },
    hasJobs && { label: "GPU-hours lost", value: rounded(lost, 2), note: lost == null ? "none put down to this" : "put down to this" },
    { label: "Began", value: ago(incident.started_at), note: incident.resolved_at ? ["resolved at ", at(incident.resolved_at)] : ["at ", at(incident.started_at)] },
    { label: "Detected in", value: duration(incident.time_to_detect_seconds), note: incident.time_to_know_seconds == null ? UNKNOWN : `cause known in ${duration(incident.time_to_know_seconds)}` },
    { label: "Events collapsed", value: number(incident.event_count), note: incident.pages ? `into ${counted(incident.pages, "page")}` : "nobody was paged" },
  ]);
}

function notices({ merged_into: merged, change_id: change, muted, repeat_offender: repeat, acknowledged, status }) {
  const said = (note) => note && `: ${note}`;
  return [
    merged && notice("info", "This turned out to be part of ", h("a", { href: links.incident(merged) }, "another incident"), ", which is kept up to date instead."),
    change && notice("info", "This is the expected effect of ", change.startsWith("mnt-") ? `maintenance ${change}` : h("a", { href: links.change(change) }, change), "."),
    status === "acknowledged" && acknowledged && notice("info", h("strong", acknowledged.by), " acknowledged this ", ago(acknowledged.at), said(acknowledged.note)),
    muted && notice("plain", "This pages nobody", muted.until && [" until ", at(muted.until)], muted.by && `. Silenced by ${muted.by}`, said(muted.reason),
      muted.silence_id && [" · ", h("a", { href: "/silences" }, "See silences")]),
    repeat && notice("warning", placeLink(repeat.place), ` has caused ${counted(repeat.incidents, "incident")} in ${counted(repeat.days, "day")}.`),
  ];
}

const similar = (earlier) =>
  h("a.row", { key: earlier.id, href: links.incident(earlier.id) },
    h("div.what", h("strong", words(earlier.kind)), h("span.note", joined([words(earlier.relation), earlier.verdict && `judged ${words(earlier.verdict).toLowerCase()}`], " · "))),
    h("span.note", ago(earlier.opened_at)));

export default {
  path: "/incidents/:id",
  under: "/incidents",
  load: ({ id }) => get(path`/incidents/${id}`),
  title: ({ incident }) => sentence(incident.summary),
  render(detail) {
    const { incident } = detail;
    return [
      heading({
        trail: [["Incidents", "/incidents"], [incident.id]],
        title: unbroken(incident.summary),
        above: [severityBadge(incident.severity), statusBadges(incident), badge("plain", words(incident.kind))],
        below: [incident.root_cause.length ? ["Cause: ", causeLinks(incident.root_cause)] : "The cause is not located", incident.team && ` · ${words(incident.team)} team`],
        actions: actions(incident),
      }),
      h("div.stack", notices(incident)),
      cost(incident),
      columns([
        topology(detail),
        measured(incident),
        ruledOut(incident),
        notMeasured(incident),
        panel("Timeline", {}, timeline(detail.timeline), commentForm(incident)),
      ], [
        nextStep(detail),
        inferred(incident),
        incident.job_impact.length > 0 && panel("Jobs affected", { flush: true }, jobList(incident.job_impact)),
        runbook(incident),
        incident.similar.length > 0 && panel("Seen before", { flush: true }, h("div.rows", incident.similar.map(similar))),
        verdictPanel(incident),
      ]),
    ];
  },
};
