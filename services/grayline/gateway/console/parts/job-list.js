// Jobs in brief, one to a row.
import { h, joined } from "../core/dom.js";
import { counted, isSlow, slowdown, words } from "../core/format.js";
import { links } from "../core/links.js";
import { healthMark } from "./badges.js";
import { folded } from "./layout.js";

export function pace(job) {
  if (job.state && job.state !== "running") return h("span.note", words(job.state));
  if (job.slowdown == null) return h("span.note", "Pace not measured");
  return h(isSlow(job.slowdown) ? "strong.slow" : "span.note", slowdown(job.slowdown));
}

/** It takes a job's summary, or an incident's impact on it. */
const row = (job) =>
  h("a.row", { key: job.id, href: links.job(job.id), "data-row": true },
    job.health && healthMark(job.health),
    h("div.what", h("strong", joined([`Job ${job.id}`, job.name], " · ")), h("span.note", joined([job.user, job.gpus && counted(job.gpus, "GPU")], " · "))),
    pace(job));

export const jobList = (jobs) => folded(jobs, 5, (some) => h("div.rows", some.map(row)));
