import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { auditTable } from "../parts/audit-table.js";
import { pager } from "../parts/controls.js";
import { empty } from "../parts/layout.js";
import { changesHeading } from "./changes.js";

export default {
  path: "/audit",
  under: "/changes",
  load: ({ query }) => get("/audit", { cursor: query.cursor, limit: 200 }),
  title: () => "Audit trail",
  render: ({ records, next_cursor }) => [
    changesHeading("/audit"),
    h("section.panel", records.length
      ? auditTable(records, { withChange: true })
      : empty("change", "The audit trail is empty", "Every proposal, decision and push is recorded here, each sealed with the hash of the one before.")),
    pager(next_cursor),
  ],
};
