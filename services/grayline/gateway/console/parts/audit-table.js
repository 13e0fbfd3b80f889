import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { links } from "../core/links.js";
import { table } from "./layout.js";
import { at } from "./names.js";

export const auditTable = (records, { withChange = false } = {}) =>
  table(records, (record) => record.sequence,
    ["No.", (record) => h("span.note", { "data-tip": `Hash ${record.hash}` }, record.sequence), "tight"],
    ["Time", (record) => at(record.time), "tight"],
    withChange && ["Change", (record) => h("a.name", { href: links.change(record.change_id), "data-row": true }, record.change_id), "tight"],
    ["Who", (record) => record.actor, "tight"],
    ["What", (record) => h("strong", words(record.event)), "tight"],
    ["Detail", (record) => record.detail]);
