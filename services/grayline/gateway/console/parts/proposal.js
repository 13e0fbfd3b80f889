// Lets a person propose a change. It then faces the same policy and approval as any other.
import { post } from "../core/api.js";
import { placeName, words } from "../core/format.js";
import { links } from "../core/links.js";
import { go } from "../core/router.js";
import { lacks } from "../core/session.js";
import { choiceField, confirmAction, noteField } from "../shell/dialog.js";
import { action } from "./controls.js";
import { quiet } from "./layout.js";

function propose({ device, component }, kinds, label) {
  // So that a second try after a lost answer makes no second change.
  const attempt = crypto.getRandomValues(new Uint32Array(3)).join("-");
  confirmAction({
    title: `${label}: ${placeName({ device, component })}`,
    body: [
      quiet("The policy decides whether it is allowed and who must approve it."),
      noteField("Reason", { required: true }),
      choiceField("Action", "kind", kinds.map((kind) => [kind, words(kind)])),
    ],
    verb: "Propose", done: "Proposed",
    async act({ kind, note }) {
      const change = await post("/changes", { action: kind, device, component, note, request_id: `${attempt}-${kind}` });
      go(links.change(change.id));
    },
  });
}

export const proposeButton = (place, kinds, label = "Propose a change", role = "operator") =>
  action(label, () => propose(place, kinds, label), { barred: lacks(role) });
