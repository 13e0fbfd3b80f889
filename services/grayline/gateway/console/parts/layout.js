// The pieces that views are laid out from.
import { h, joined } from "../core/dom.js";
import { icon } from "./icons.js";

/** `trail` is a list of [text, address]. */
export function heading({ trail = [], title, above, below, actions }) {
  return h("header.heading",
    trail.length > 0 && h("nav.trail", { "aria-label": "Breadcrumb" },
      joined(trail.map(([text, href]) => (href ? h("a", { href }, text) : h("span", text))), "/")),
    h("div.titles", h("h1", title), (above || below) && h("div.meta", above, below && h("span", below))),
    actions && h("div.actions", actions));
}

/** Options: `note` beside the title, `aside` at the far end, `flush` for content with its own padding. */
export function panel(title, { note, aside, flush, class: className } = {}, ...content) {
  return h("section.panel", { key: title, class: className, "aria-label": title },
    h("header", h("h2", title), note && h("span.note", note), aside && h("div.aside", aside)),
    h(flush ? "div.flush" : "div.body", content));
}

export const columns = (main, side) => h("div.columns", h("div.stack", main), h("div.stack", side));

/** Each is {label, value, note, tone, href}. */
export const figures = (items) =>
  h("div.figures", items.filter(Boolean).map(({ label, value, note, tone, href }) =>
    h(href ? "a.figure" : "div.figure", { href }, h("span.label", label), h("strong", { class: tone }, value), note && h("span.note", note))));

/** Pairs of [label, value]; one without a value is left out. */
export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value && value.length !== 0).map(([label, value]) => [h("dt", label), h("dd", value)]));

export const empty = (name, title, text, ...actions) =>
  h("div.empty", icon(name), h("h2", title), h("p", text), actions.some(Boolean) && h("div.actions", actions));

export const quiet = (...text) => h("p.quiet", text);

export const notice = (tone, ...text) =>
  h("div.notice", { class: tone }, icon({ critical: "warning", warning: "warning", ok: "check" }[tone] ?? "info"), h("div", text));

/** The first `count` of `items` as `draw` makes them, and the rest a click away. */
export function folded(items, count, draw) {
  if (items.length <= count + 1) return draw(items);
  return [draw(items.slice(0, count)), h("details.more", h("summary", `${items.length - count} more`), draw(items.slice(count)))];
}

/** Each column is [heading, cell of a row, class]. */
export function table(rows, keyOf, ...given) {
  const shown = given.filter(Boolean);
  return h("div.scroller", h("table",
    h("thead", h("tr", shown.map(([label, , className]) => h("th", { class: className, scope: "col" }, label)))),
    h("tbody", rows.map((row) => h("tr", { key: keyOf(row) }, shown.map(([, cell, className]) => h("td", { class: className }, cell(row))))))));
}
