// Modal dialogs. They lie outside the view, so a live update never changes what a person is confirming.
import { h } from "../core/dom.js";
import { navigated, outdated } from "../core/signals.js";
import { toast } from "./toast.js";

navigated.listen(() => document.querySelector("dialog[open]")?.close());

export function openDialog(label, className, ...content) {
  const dialog = h("dialog", { class: className, "aria-label": label, on: { close: () => dialog.remove() } }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const field = (label, control) => h("label.field", h("span", label), control);

export const noteField = (label = "Note (optional)", props = {}) => field(label, h("input", { name: "note", maxlength: 1000, autocomplete: "off", ...props }));

export const choiceField = (label, name, choices) =>
  field(label, h("select", { name }, choices.map(([value, text]) => h("option", { value }, text))));

/** Asks, then calls `act` with the form's fields. A refusal stays in the dialog, beside what was typed. */
export function confirmAction({ title, body, verb, tone = "primary", done, act }) {
  const problem = h("p.problem", { role: "alert" });
  const button = h("button.button", { class: tone }, verb);
  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      toast(done);
    } catch (error) {
      problem.textContent = error.message;
      if (!dialog.open) toast(error.message, "critical");
    }
    button.disabled = false;
    outdated.send();
  }
  const cancel = h("button.button", { type: "button", on: { click: () => dialog.close() } }, "Cancel");
  const dialog = openDialog(title, "confirm", h("form", { on: { submit } }, h("h2", title), body, problem, h("footer", cancel, button)));
}
