import { h } from "../core/dom.js";
import { placeName } from "../core/format.js";
import { links } from "../core/links.js";
import { at, unbroken } from "./names.js";

const TONES = [
  [/^(opened|reopened|link_down|session_down|device_silent|change_(failed|rolled_back))$/, "critical"],
  [/^(resolved|link_up|session_up|change_done)$/, "ok"],
  [/^(comment|acknowledged|change_approved)$/, "info"],
];

function subjectOf(happening) {
  if (happening.change_id) return links.change(happening.change_id);
  if (happening.incident_id) return links.incident(happening.incident_id);
  return happening.job ? links.job(happening.job) : happening.place && links.place(happening.place);
}

/** Away from its incident, a line such as "Acknowledged" needs to say of what. */
function wording({ text, place }, href) {
  const bare = place && href !== location.pathname && !text.includes(place.device);
  return [unbroken(text), bare && h("span.note", ` · ${placeName(place)}`)];
}

function line(happening) {
  const href = subjectOf(happening);
  const isComment = happening.what === "comment";
  const text = isComment ? happening.text : wording(happening, href);
  return h("li", { class: TONES.find(([pattern]) => pattern.test(happening.what))?.[1] },
    h("span.note", at(happening.time), happening.by && ` · ${happening.by}`),
    h(href && href !== location.pathname ? "a" : "p", { href: href !== location.pathname && href, class: isComment && "comment" }, text));
}

export const timeline = (happenings) => h("ol.timeline", happenings.map(line));
