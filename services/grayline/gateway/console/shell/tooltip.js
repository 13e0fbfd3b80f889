// One tooltip, for plots and for any element with `data-tip`.
import { h } from "../core/dom.js";
import { navigated } from "../core/signals.js";

const tip = document.getElementById("tooltip");
const MARGIN = 12;

export function showTip(content, x, y) {
  tip.replaceChildren(h("div", content));
  tip.hidden = false;
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(0, x + width + 2 * MARGIN > innerWidth ? x - width - MARGIN : x + MARGIN)}px`;
  tip.style.top = `${Math.max(0, y + height + 2 * MARGIN > innerHeight ? y - height - MARGIN : y + MARGIN)}px`;
}

export function hideTip() {
  tip.hidden = true;
}

function explain(event) {
  const target = event.target.closest?.("[data-tip]");
  if (!target) return;
  const box = target.getBoundingClientRect();
  showTip(target.dataset.tip, event.clientX ?? box.left + box.width / 2, event.clientY ?? box.bottom - MARGIN / 2);
}

export function listenForTips() {
  addEventListener("pointerover", explain);
  addEventListener("focusin", (event) => event.target.matches(":focus-visible") && explain(event));
  for (const type of ["pointerout", "focusout", "click", "scroll"]) addEventListener(type, hideTip);
  addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
  navigated.listen(hideTip);
}
