// The view of a draft that a tool has made or changed.

import { composerView } from "./composer.js";
import { blank, skeleton } from "./controls.js";
import { dialogView } from "./dialogs.js";
import { h, mount, redraw } from "./dom.js";
import { Draft } from "./draft.js";
import { host } from "./host.js";
import { toastView } from "./toast.js";
import { reasonOf } from "./words.js";

/** @type {Draft | undefined} */
let draft;
let error = "";

mount(() => {
  const missing = error ? blank("alert", "No draft was saved", error) : skeleton(4);
  const content = draft ? composerView(draft, { title: "Review this draft" }) : missing;
  return [h("main", {}, content), dialogView(), toastView()];
});

// The result may be an old conversation's, so only its id is taken.
host.result
  .then(({ data }) => (draft = Draft.open(data.draft_id, data.inbox_id)))
  .catch((reason) => (error = reasonOf(reason)))
  .finally(redraw);

addEventListener("focus", () => draft?.refresh());
addEventListener("blur", () => draft?.isDirty && draft.save(true));
host.beforeClosing(async () => draft?.save());
