import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { here } from "../core/router.js";
import { pager, picker, switcher, textFilter, toolbar } from "../parts/controls.js";
import { incidentList } from "../parts/incident-list.js";
import { empty, heading } from "../parts/layout.js";

const SHOWN = { live: { live: true }, resolved: { status: "resolved" }, unjudged: { unjudged: true }, all: {} };
// Filters that other views link with, and that have no control here.
const NARROWING = ["device", "job", "kind", "site", "plane", "rail", "rack", "role"];
const FILTERS = ["q", "severity", "team", ...NARROWING];
const named = (values) => values.map((value) => [value, words(value)]);

function nothing(query) {
  if (FILTERS.some((name) => name in query)) {
    return empty("search", "No incident matches", "Loosen the filters, or look among all incidents.", h("a.button", { href: "/incidents?show=all" }, "Show all incidents"));
  }
  if (query.show) return empty("incident", "No such incidents yet", "An incident appears here as soon as a fault is found, and stays after it resolves.");
  return empty("check", "No open incidents", "Earlier ones are kept.", h("a.button", { href: here({ show: "all" }) }, "Show all incidents"));
}

export default {
  path: "/incidents",
  nav: {
    label: "Incidents", icon: "incident", key: "i",
    count: ({ live_counts: { critical, warning } }) => ({ value: critical + warning, tone: critical ? "critical" : "warning" }),
  },
  load: ({ query }) =>
    get("/incidents", { ...SHOWN[query.show ?? "live"], ...Object.fromEntries([...FILTERS, "cursor"].map((name) => [name, query[name]])) }),
  title: () => "Incidents",
  render: ({ incidents, next_cursor }, { query }) => [
    heading({ title: "Incidents", below: "One for each cause, the latest first" }),
    toolbar(
      switcher("Which incidents", "show", [[null, "Open"], ["resolved", "Resolved"], ["unjudged", "Without a verdict"], ["all", "All"]]),
      picker("Any severity", "severity", named(["critical", "warning", "info"])),
      picker("Any team", "team", named([...new Set(["network", "compute", "storage", query.team, ...incidents.map((each) => each.team)])].filter(Boolean))),
      textFilter("Filter by summary"),
      NARROWING.filter((name) => name in query).map((name) => h("a.button", { href: here({ [name]: null }), "data-tip": "Remove this filter" }, `${words(name)}: ${query[name]} ×`))),
    h("section.panel", incidents.length ? incidentList(incidents) : nothing(query)),
    pager(next_cursor),
  ],
};
