// Buttons, and controls whose state lives in the address.
import { h } from "../core/dom.js";
import { currentQuery, go, here } from "../core/router.js";

/** `barred` is why it cannot be used. The button stays reachable, so that it can say so. */
export const action = (label, click, { tone, key, barred } = {}) =>
  h("button.button", {
    key: label, class: tone, "aria-disabled": barred && "true", "data-tip": barred, "aria-keyshortcuts": !barred && key,
    on: barred ? {} : { click },
  }, label);

/** Each choice is [text, address, whether it is the present one]. */
export const segments = (label, choices, { labelled = false } = {}) =>
  h("nav.segments", { "aria-label": label }, labelled && h("span", `${label}:`),
    choices.map(([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text)));

/** Sets one parameter. Each choice is [value, text], and null is the default. */
export const switcher = (label, name, choices) =>
  segments(label, choices.map(([value, text]) => [text, here({ [name]: value }), (currentQuery()[name] ?? null) === value]));

export function picker(label, name, choices) {
  const change = (event) => go(here({ [name]: event.target.value || null }));
  return h("select", { "aria-label": label, on: { change } },
    h("option", { value: "" }, label), choices.map(([value, text]) => h("option", { value, selected: currentQuery()[name] === value }, text)));
}

export function textFilter(placeholder, props = {}) {
  const input = (event) => go(here({ q: event.target.value.trim() || null }), { replace: true });
  return h("input.filter", { type: "search", placeholder, "aria-label": placeholder, maxlength: 200, value: currentQuery().q ?? "", on: { input }, ...props });
}

export const toolbar = (...controls) => h("div.toolbar", controls);

export function pager(next) {
  const later = "cursor" in currentQuery();
  return Boolean(later || next) && h("nav.pager", { "aria-label": "Pages" },
    later && h("a.button", { href: here({}) }, "First page"), next && h("a.button", { href: here({ cursor: next }) }, "Next page"));
}
