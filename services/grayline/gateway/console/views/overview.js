import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, duration, number, rounded } from "../core/format.js";
import { changeList } from "../parts/change-list.js";
import { switcher } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { incidentList } from "../parts/incident-list.js";
import { jobList } from "../parts/job-list.js";
import { columns, empty, figures, folded, heading, panel, quiet } from "../parts/layout.js";
import { deviceLink, jobLink, some } from "../parts/names.js";
import { timeline } from "../parts/timeline.js";

const WINDOWS = [["1", "1 h"], [null, "24 h"], ["168", "7 days"], ["720", "30 days"]];
const isStale = (overview) => overview.blind_spots.some((spot) => spot.kind === "stale");
const isBlank = (overview) => !overview.as_of || overview.fabric.device_count === 0;

function headline(overview) {
  const { critical, warning } = overview.live_counts;
  if (critical || warning) {
    return [critical && `${number(critical)} critical`, warning && `${number(warning)} warning`].filter(Boolean).join(" and ")
      + (critical + warning === 1 ? " incident" : " incidents");
  }
  if (isBlank(overview)) return "Waiting for telemetry";
  return isStale(overview) ? "Telemetry has stopped" : "Nothing needs you";
}

function totals({ figures: window, jobs_affected: affected, jobs_running: running }) {
  const gpus = affected.reduce((sum, job) => sum + (job.gpus ?? 0), 0);
  const unknown = window.incidents ? "not measured" : "no incidents";
  const time = (label, seconds, until) => ({ label, value: duration(seconds), note: seconds == null ? unknown : `median, to ${until}` });
  return figures([
    { label: "Jobs affected now", value: `${number(affected.length)} of ${number(Math.max(running, affected.length))}`, note: gpus ? `holding ${counted(gpus, "GPU")}` : "running", href: "/jobs" },
    { label: "GPU-hours lost", value: rounded(window.gpu_hours_lost, 2), note: window.gpu_hours_lost == null ? unknown : "where step time is known" },
    { label: "Events collapsed", value: number(window.events), note: `into ${counted(window.incidents, "incident")}`, href: "/incidents?show=all" },
    time("Time to detect", window.time_to_detect_seconds, "the incident"),
    time("Time to know", window.time_to_know_seconds, "its cause"),
  ]);
}

function liveIncidents(overview) {
  const count = Object.values(overview.live_counts).reduce((sum, each) => sum + each);
  const all = h("a", { href: "/incidents" }, count > overview.live.length ? `All ${number(count)}` : "All incidents");
  let content = folded(overview.live, 10, incidentList);
  if (isBlank(overview) && !count) {
    content = empty("blind", "No telemetry has been processed yet",
      "Devices appear here a few seconds after a collector reads them. Add targets under collector in the settings, or try grayline demo.");
  } else if (!count) {
    content = isStale(overview)
      ? empty("blind", "No open incidents, but nothing is being measured", "Until telemetry flows again, this says nothing about the fabric.")
      : empty("check", "No open incidents", "Nothing that is measured looks wrong.");
  }
  return panel("Open incidents", { note: count > 1 && "most impact first", aside: all, flush: true }, content);
}

const blindSpot = ({ kind, text, count, examples }) =>
  h("li", icon("blind"), h("div", text, examples.length > 0 &&
    h("div.note", some(examples, kind === "no_step_time" ? jobLink : deviceLink, examples.length), count > examples.length && " and more")));

export default {
  path: "/",
  nav: { label: "Overview", icon: "overview", key: "o" },
  load: ({ query }) => Promise.all([get("/overview", { hours: query.hours }), get("/history", { limit: 8 })]),
  title: ([overview]) => headline(overview),
  render([overview, { happenings }]) {
    const { fabric, awaiting_approval: waiting, jobs_affected: affected, blind_spots: spots } = overview;
    const watched = `Watching ${counted(fabric.device_count, "device")} and ${counted(fabric.port_count, "port")}`;
    return [
      heading({ title: headline(overview), below: fabric.device_count > 0 && watched, actions: switcher("Window of the figures", "hours", WINDOWS) }),
      totals(overview),
      columns([
        liveIncidents(overview),
        happenings.length > 0 && panel("Latest activity", {}, timeline(happenings)),
      ], [
        waiting.length > 0 && panel("Waiting for approval", { flush: true, class: "calling" }, folded(waiting, 3, changeList)),
        affected.length > 0 && panel("Jobs affected", { flush: true }, jobList(affected)),
        panel("Blind spots", {}, spots.length ? h("ul.points.unmeasured", spots.map(blindSpot)) : quiet("None found: every known device is reporting.")),
      ]),
    ];
  },
};
