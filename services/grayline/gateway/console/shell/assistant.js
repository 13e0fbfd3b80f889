// The ask panel. It stays open beside the views, so that a citation can be followed without losing the answer.
import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { morph } from "../core/morph.js";
import { preferences } from "../core/preferences.js";
import { parametersOf } from "../core/router.js";
import { navigated } from "../core/signals.js";
import { answerBody } from "../parts/answer.js";
import { icon } from "../parts/icons.js";
import { notice, quiet } from "../parts/layout.js";

// The bounds of the API, and longer than it waits for a language model.
const MAX_TURNS = 10;
const MAX_EARLIER_ANSWER = 8000;
const PATIENCE_MS = 330_000;
const STARTERS = [
  ["/jobs/*id", ["Why did this job slow down?", "What should I do?"]],
  ["/incidents/:id", ["What should I do?", "What shares this failure domain?"]],
  ["/devices/*name", ["What shares this failure domain?", "What changed in the last hour?"]],
  [".*", ["What is wrong right now?", "What changed in the last hour?", "What should I do?"]],
];

const panel = document.getElementById("assistant");
let turns = [];
let opener = null;

const focusInput = () => panel.querySelector("input").focus({ preventScroll: true });
const isWaiting = () => turns.some((turn) => !turn.answer && !turn.error);
const textOf = (answer) => answer.statements.map((each) => each.text).join("\n").slice(0, MAX_EARLIER_ANSWER).toWellFormed();

async function ask(question) {
  if (!question || isWaiting()) return;
  const earlier = turns.filter((turn) => turn.answer).slice(-MAX_TURNS).map((turn) => ({ question: turn.question, answer: textOf(turn.answer) }));
  const timezone = preferences.zone === "UTC" ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const turn = { question };
  turns.push(turn);
  panel.querySelector("form").reset();
  showLatest();
  try {
    turn.answer = await post("/ask", { question, earlier, timezone, page: location.pathname }, PATIENCE_MS);
  } catch (error) {
    turn.error = error.message;
  }
  showLatest();
}

const offers = (questions) => h("div.offers", questions.map((question) => h("button.button", { on: { click: () => ask(question) } }, question)));

function exchange({ question, answer, error }, index) {
  const isLast = index === turns.length - 1;
  return h("article.turn", h("h3", question),
    error ? [notice("critical", error), isLast && offers([question])] : answer ? [answerBody(answer), isLast && offers(answer.suggestions)] : quiet("Looking…"));
}

function draw() {
  const submit = (event) => {
    event.preventDefault();
    ask(event.target.elements.question.value.trim());
  };
  const forget = () => {
    turns = [];
    showLatest();
  };
  morph(panel,
    h("header", h("h2", "Ask grayline"),
      turns.length > 0 && h("button.button", { key: "forget", on: { click: forget } }, "Start over"),
      h("button.tool", { "aria-label": "Close", on: { click: toggleAssistant } }, icon("cross"))),
    h("div.turns", { "aria-live": "polite" }, turns.length ? turns.map(exchange) : [
      quiet("Every claim links to its evidence. “This” is what the page beside it shows. Asking changes nothing."),
      offers(STARTERS.find(([pattern]) => parametersOf(pattern))[1]),
    ]),
    h("form", { on: { submit } },
      h("input", { name: "question", maxlength: 1000, autocomplete: "off", placeholder: "Why did job 4711 slow down?", "aria-label": "Your question" }),
      h("button.button.primary", { "aria-disabled": isWaiting() && "true" }, "Ask")));
}

function showLatest() {
  const hadFocus = panel.contains(document.activeElement);
  draw();
  const list = panel.querySelector(".turns");
  list.scrollTop = list.lastElementChild.offsetTop - list.firstElementChild.offsetTop;
  if (hadFocus) focusInput();
}

export function openAssistant() {
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  panel.hidden = false;
  draw();
  focusInput();
}

export function toggleAssistant() {
  if (panel.hidden) return openAssistant();
  panel.hidden = true;
  opener?.focus({ preventScroll: true });
}

panel.addEventListener("keydown", (event) => event.key === "Escape" && toggleAssistant());
navigated.listen(() => panel.hidden || draw());
