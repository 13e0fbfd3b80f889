// How far something has come along its steps.
import { h } from "../core/dom.js";
import { asSentence } from "../core/format.js";
import { icon } from "./icons.js";

/** `reached` is the index of the present step. If it ended there, `stopped` says how. */
export function stages(labels, reached, stopped, reason) {
  function step(label, index) {
    if (index < reached) return h("li.passed", h("i", icon("check")), label);
    if (index > reached) return h("li", h("i"), label);
    return h(stopped ? "li.stopped" : "li.current", { "aria-current": "step" }, h("i", stopped && icon("cross")), stopped || label);
  }
  return h("section.panel.progress", { "aria-label": "Progress" },
    h("ol", labels.map(step)), h("p", { role: "status" }, reason && asSentence(reason)));
}
