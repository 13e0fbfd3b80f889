// Keyboard shortcuts. None changes anything by itself: at most it opens the dialog that asks.
import { h } from "../core/dom.js";
import { cycle } from "../core/preferences.js";
import { go } from "../core/router.js";
import { openAssistant } from "./assistant.js";
import { openDialog } from "./dialog.js";
import { openSearch } from "./palette.js";

const CHORD_MS = 1500;

function step(by) {
  const rows = [...document.querySelectorAll("main [data-row]")];
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + by]?.focus();
}

export function showKeys(views) {
  const onPage = [...document.querySelectorAll("main [aria-keyshortcuts]")];
  const keys = [
    ["/", "Search"], ["q", "Ask a question"],
    ...views.filter((view) => view.nav?.key).map(({ nav }) => [`g ${nav.key}`, `Go to ${nav.label}`]),
    ["j", "Next row"], ["k", "Previous row"], ["← →", "Read a plot's values"], ["t", "Change the theme"], ["?", "This list"],
    ...onPage.map((each) => [each.getAttribute("aria-keyshortcuts"), each.getAttribute("aria-label") ?? each.textContent]),
  ];
  openDialog("Keyboard shortcuts", "confirm", h("form", { method: "dialog" },
    h("h2", "Keyboard shortcuts"),
    h("dl.keys", keys.map(([chord, text]) => [h("dt", chord.split(" ").map((key) => h("kbd", key))), h("dd", text)])),
    h("footer", h("button.button", "Close"))));
}

function actionFor(key, views) {
  const own = document.querySelector(`main [aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (own) return () => (own.matches("textarea, input") ? own.focus() : own.click());
  return { "/": openSearch, q: openAssistant, "?": () => showKeys(views), j: () => step(1), k: () => step(-1), t: () => cycle("theme") }[key];
}

export function listenToKeys(views) {
  let chordAt = -Infinity;
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || event.altKey) return;
    let action;
    if (event.ctrlKey || event.metaKey) {
      action = event.key === "k" && openSearch;
    } else if (event.target.matches("input, textarea, select")) {
      action = event.key === "Escape" && (() => event.target.blur());
    } else if (event.timeStamp - chordAt < CHORD_MS) {
      const view = views.find((each) => each.nav?.key === event.key);
      action = view && (() => go(view.path));
      chordAt = -Infinity;
    } else if (event.key === "g") {
      chordAt = event.timeStamp;
    } else {
      action = actionFor(event.key, views);
    }
    if (!action) return;
    event.preventDefault();
    action();
  });
}
