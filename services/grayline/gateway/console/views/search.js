import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { textFilter, toolbar } from "../parts/controls.js";
import { SEARCH_HINT, hitRow } from "../parts/hits.js";
import { empty, heading, quiet } from "../parts/layout.js";

const LIMIT = 100;

export default {
  path: "/search",
  load: ({ query: { q } }) => (q ? get("/search", { q, limit: LIMIT }) : { hits: [] }),
  title: (_, { query }) => (query.q ? `Search for ${query.q}` : "Search"),
  render: ({ hits }, { query }) => [
    heading({ title: "Search" }),
    toolbar(textFilter("Device, port, job, incident or change", { autofocus: true })),
    h("section.panel", hits.length
      ? h("div.hits", hits.map((hit) => hitRow(hit, { "data-row": true })))
      : empty("search", query.q ? `Nothing is called “${query.q}”` : "Find anything by its name", SEARCH_HINT)),
    hits.length === LIMIT && quiet(`These are the first ${LIMIT}. Type more to narrow them.`),
  ],
};
