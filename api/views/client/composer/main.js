// The view of a draft that a tool has made or changed.

import { host } from "../host/host.js";
import { emptyState, skeleton } from "../shared/controls.js";
import { dialogView } from "../shared/dialogs.js";
import { h, mount, redraw } from "../shared/dom.js";
import { errorText } from "../shared/format.js";
import { toastView } from "../shared/toast.js";
import { Draft, liveDrafts } from "./draft.js";
import { composerView } from "./view.js";
import { watchDrafts } from "./watch.js";

/** @type {Draft | undefined} */
let draft;
let error = "";

mount(() => {
  const missing = error ? emptyState("alert", "No draft was saved", error) : skeleton(4);
  const content = draft ? composerView(draft, { title: "Review this draft" }) : missing;
  return [h("main", {}, content), dialogView(), toastView()];
});

// The result may be an old conversation's, so only its id is taken.
host.result
  .then(({ data }) => liveDrafts.add((draft = Draft.open(data.draft_id, data.inbox_id))))
  .catch((reason) => (error = errorText(reason)))
  .finally(redraw);

watchDrafts();
addEventListener("blur", () => draft?.isDirty && draft.save());
host.onClose(async () => draft?.save());
