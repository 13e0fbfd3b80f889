// The assistant's answer: each statement says what it rests on, and links to it.
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { badge } from "./badges.js";
import { notice, quiet } from "./layout.js";
import { prose } from "./names.js";

const TONES = { cause: "critical", suspect: "warning", inferred: "guess", model: "guess", ruled_out: "ok", not_measured: "warning", advice: "info" };
const OWN_PAGE = /^\/(?![/\\])/;

function citation(source) {
  const props = { "data-tip": source.evidence?.text ?? source.text, "aria-label": `Source ${source.number}: ${source.text}` };
  return h("a.citation", { ...props, href: OWN_PAGE.test(source.link) && source.link }, source.number);
}

const statement = ({ basis, text, quote, sources: numbers }, sources) =>
  h("li", h("p", basis !== "note" && badge(TONES[basis] ?? "plain", basis === "advice" ? "Do" : words(basis)), " ", prose(text), " ",
    sources.filter((source) => numbers.includes(source.number)).map(citation)), quote && h("p.log", quote));

export const answerBody = ({ statements, sources, notices, reading, model }) => [
  h("ul.statements", statements.map((each) => statement(each, sources))),
  notices.map((text) => notice("warning", text)),
  reading && quiet(`Read as: ${reading}`),
  model && quiet(`Sentences marked Model were written by ${model}.`),
];
