// What surrounds every view: the navigation, and whether what is shown can be trusted.
import { signOut } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, number, words } from "../core/format.js";
import { stream } from "../core/live.js";
import { morph } from "../core/morph.js";
import { cycle, preferences } from "../core/preferences.js";
import { session } from "../core/session.js";
import { frameChanged } from "../core/signals.js";
import { clock, secondsSince, zoneName } from "../core/time.js";
import { icon } from "../parts/icons.js";
import { notice } from "../parts/layout.js";
import { toggleAssistant } from "./assistant.js";
import { showKeys } from "./keys.js";
import { openSearch } from "./palette.js";
import { stage } from "./stage.js";
import { toast } from "./toast.js";

// As the gateway's own blind spot for stale telemetry.
const STALE_SECONDS = 60;

function freshness() {
  const asOf = session.overview?.as_of;
  if (stage.trouble) {
    const warning = `${stage.trouble} You are looking at how things stood at ${clock(stage.loadedAt)}. The console keeps trying.`;
    return { tone: "critical", label: "Not updating", warning };
  }
  if (stream.broken) return { tone: "warning", label: "Reconnecting" };
  if (!session.overview) return { tone: "unknown", label: "Connecting" };
  if (!asOf) return { tone: "unknown", label: "No telemetry yet" };
  if (secondsSince(asOf) <= STALE_SECONDS) return { tone: "ok", label: "Live", detail: `${clock(asOf)} ${zoneName()}` };
  const age = duration(secondsSince(asOf));
  const warning = `The latest processed telemetry is ${age} old, so a newer fault would not show. Check the collector and the processor.`;
  return { tone: "warning", label: "Behind", detail: age, warning };
}

function entry({ path, nav }) {
  const count = session.overview && nav.count?.(session.overview);
  return h("a.entry", { href: path, "aria-current": [stage.view?.path, stage.view?.under].includes(path) && "page" },
    icon(nav.icon), h("span", nav.label), count?.value > 0 && h("span.count", { class: count.tone }, number(count.value)));
}

const tool = (name, label, click) => h("button.tool", { "aria-label": label, "data-tip": label, on: { click } }, icon(name));

function sidebar(views, state) {
  const { person } = session;
  return [
    h("a.brand", { href: "/" }, h("img", { src: "/icon.svg", alt: "", width: 24, height: 24 }), "grayline"),
    h("button.finder", { on: { click: openSearch }, "aria-label": "Search" }, icon("search"), h("span", "Search"), h("kbd", "/")),
    h("button.finder", { on: { click: toggleAssistant }, "aria-label": "Ask grayline" }, icon("ask"), h("span", "Ask"), h("kbd", "q")),
    h("nav", { "aria-label": "Views" }, views.filter((view) => view.nav).map(entry)),
    h("div.freshness", { class: state.tone }, h("i"), h("strong", state.label), state.detail && h("span", state.detail)),
    person && h("div.person", h("strong", person.name), h("span", person.role)),
    h("div.tools",
      tool(preferences.theme, `Theme: ${words(preferences.theme)}`, () => cycle("theme")),
      tool("clock", `Times: ${preferences.zone === "UTC" ? "UTC" : `local (${zoneName()})`}`, () => cycle("zone")),
      tool("keyboard", "Keyboard shortcuts", () => showKeys(views)),
      tool("leave", "Sign out", () => signOut().catch((error) => toast(error.message, "critical")))),
  ];
}

export function drawFrame(views) {
  const draw = () => {
    const state = freshness();
    morph(document.getElementById("sidebar"), sidebar(views, state));
    morph(document.getElementById("warnings"), state.warning && notice(state.tone, state.warning));
  };
  frameChanged.listen(draw);
  draw();
}
