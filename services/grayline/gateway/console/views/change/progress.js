// How far a change has come, and where it stopped.
import { h } from "../../core/dom.js";
import { asSentence, words } from "../../core/format.js";
import { icon } from "../../parts/icons.js";

const STEPS = ["Policy", "Approval", "Push", "Verification", "Done"];
const UNDER_WAY = { proposed: 0, awaiting_approval: 1, approved: 2, applying: 2, verifying: 3, done: STEPS.length };

function stoppedAt(change) {
  if (change.state === "reverted") return 4;
  if (change.applied_at) return 3;
  if (change.push_started_at || change.approvals.length >= change.required_approvals) return 2;
  return change.offers > 0 ? 1 : 0;
}

export function progress(change) {
  const stopped = !(change.state in UNDER_WAY);
  const reached = stopped ? stoppedAt(change) : UNDER_WAY[change.state];
  function step(label, index) {
    if (index < reached) return h("li.passed", h("i", icon("check")), label);
    if (index > reached) return h("li", h("i"), label);
    return h(stopped ? "li.stopped" : "li.current", { "aria-current": "step" }, h("i", stopped && icon("cross")), stopped ? words(change.state) : label);
  }
  return h("section.panel.progress", { "aria-label": "Progress" },
    h("ol", STEPS.map(step)), h("p", { role: "status" }, change.reason && asSentence(change.reason)));
}
