// Search as you type, from any view.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { withQuery } from "../core/links.js";
import { morph } from "../core/morph.js";
import { go } from "../core/router.js";
import { throttled } from "../core/signals.js";
import { SEARCH_HINT, hitLink, hitRow } from "../parts/hits.js";
import { icon } from "../parts/icons.js";
import { openDialog } from "./dialog.js";

const SHOWN = 10;

export function openSearch() {
  let found = { q: "", hits: [], message: SEARCH_HINT };
  let chosen = 0;
  const typed = () => input.value.trim();
  const everything = (q) => withQuery("/search", { q });
  const option = (index) => ({ id: `hit-${index}`, role: "option", tabindex: -1, "aria-selected": String(index === chosen) });

  function draw() {
    const more = found.hits.length === SHOWN && h("a.hit", { href: everything(found.q), ...option(SHOWN) }, icon("search"), "Show more");
    morph(list, found.hits.map((hit, index) => hitRow(hit, option(index))), more, !found.hits.length && h("p.quiet", found.message));
    input.setAttribute("aria-activedescendant", `hit-${chosen}`);
  }

  async function search() {
    const q = typed();
    const answer = { q, hits: [], message: q ? `Nothing is called “${q}”.` : SEARCH_HINT };
    try {
      if (q) answer.hits = (await get("/search", { q, limit: SHOWN })).hits;
    } catch (error) {
      answer.message = error.message;
    }
    if (q !== typed()) return;
    [found, chosen] = [answer, 0];
    draw();
  }

  async function keydown(event) {
    const options = list.querySelectorAll("a");
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by && options.length) {
      event.preventDefault();
      chosen = (chosen + by + options.length) % options.length;
      draw();
    } else if (event.key === "Enter" && typed()) {
      event.preventDefault();
      // A quick typist's Enter must not open a hit for half of what they typed.
      if (found.q !== typed()) await search();
      dialog.close();
      go(found.hits[chosen] ? hitLink(found.hits[chosen]) : everything(typed()));
    }
  }

  const list = h("div.hits", { id: "hits", role: "listbox", on: { click: (event) => event.target.closest("a") && dialog.close() } });
  const input = h("input", {
    role: "combobox", "aria-label": "Search", "aria-controls": "hits", "aria-expanded": "true", maxlength: 200,
    placeholder: "Device, port, job, incident or change", autocomplete: "off", spellcheck: "false",
    on: { input: throttled(search, 80), keydown },
  });
  const dialog = openDialog("Search", "palette", h("header", icon("search"), input, h("kbd", "esc")), list);
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  draw();
}
