// Shows the view that the address names, and keeps it current. views/index.js says what a view is.
import { ApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { morph } from "../core/morph.js";
import { currentQuery, parametersOf } from "../core/router.js";
import { refreshSession, session, now } from "../core/session.js";
import { frameChanged, navigated, outdated, throttled } from "../core/signals.js";
import { empty } from "../parts/layout.js";
import { openSearch } from "./palette.js";

const REFRESH_GAP_MS = 1000;
const main = document.getElementById("view");

/** `trouble` is why what is shown could not be refreshed. */
export const stage = { view: null, loadedAt: null, trouble: null };
let views, shownPath, shownAddress;
let turn = 0;
let navigating = false;

function failure(error) {
  const search = h("button.button", { on: { click: openSearch } }, "Search");
  const retry = h("button.button", { on: { click: () => show() } }, "Try again");
  const overview = h("a.button", { href: "/" }, "Go to the overview");
  if (error.status === 404) return empty("search", "Nothing is here", error.message, search, overview);
  if (error.status === 400) return empty("warning", "This link is not valid", error.message, overview);
  if (error instanceof ApiError) return empty("warning", "This view could not be loaded", `${error.message} The console keeps trying.`, retry);
  reportError(error);
  return empty("warning", "This view could not be drawn", `${error} Reloading the page may help after an upgrade.`, retry);
}

async function drawn(view) {
  if (!session.person) await refreshSession();
  if (!view) throw new ApiError(404, "the console has no such page");
  const route = { ...parametersOf(view.path), query: currentQuery() };
  const data = await view.load(route);
  return { title: view.title(data, route), content: view.render(data, route) };
}

async function show() {
  const mine = ++turn;
  const address = location.pathname + location.search;
  const view = views.find((each) => parametersOf(each.path));
  let page, error;
  try {
    page = await drawn(view);
  } catch (caught) {
    error = caught;
  }
  if (mine !== turn) return;
  // What was loaded a moment ago is worth more than an error page, as long as it says how old it is.
  stage.trouble = error instanceof ApiError && address === shownAddress ? error.message : null;
  stage.view = view;
  if (!stage.trouble) {
    present(page ?? { title: "Not shown", content: failure(error) }, address);
    shownAddress = page ? address : null;
    stage.loadedAt = now();
  }
  navigating = false;
  main.removeAttribute("aria-busy");
  frameChanged.send();
}

function present({ title, content }, address) {
  document.title = `${title} · grayline`;
  const arrived = shownPath !== location.pathname;
  if (arrived) main.replaceChildren();
  morph(main, content);
  if (arrived) (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  if (arrived || (address !== shownAddress && currentQuery().cursor)) scrollTo(0, 0);
  shownPath = location.pathname;
}

function arrive() {
  navigating = true;
  main.setAttribute("aria-busy", "true");
  show();
}

export function startStage(all) {
  views = all;
  const refreshView = throttled(() => navigating || show(), REFRESH_GAP_MS);
  // A failure here shows through the view's own request, or the stream.
  const refreshTotals = throttled(() => refreshSession().catch(() => {}), 2 * REFRESH_GAP_MS);
  navigated.listen(arrive);
  outdated.listen(refreshView);
  outdated.listen(refreshTotals);
  arrive();
}
