// What a composer shows in place of its fields: a draft that is loading, waiting or gone.

import { button, emptyState, errorState, skeleton } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { longTime, subjectText } from "../shared/format.js";
import { openLink } from "../shared/links.js";
import { cancelSend } from "./send.js";

/** @import { Draft } from "./draft.js" */

/** @param {Draft} draft */
export function statusView(draft) {
  const { sending, fields, error } = draft;
  const cancel = (/** @type {string} */ label) =>
    sending.send_undo_id && button(label, () => cancelSend(draft));
  const to = (fields.to || fields.cc || fields.bcc).replace(/[, ]+$/, "");
  const what = to ? `“${subjectText(fields.subject)}” to ${to}` : "";
  switch (draft.status) {
    case "loading":
      return skeleton(4);
    case "unreadable":
      return errorState("The draft cannot be shown", error, () => draft.load());
    case "leaving":
      return emptyState("send", "Sending…", error || sending.problem || what, cancel("Undo"));
    case "sent":
      return emptyState("done", "Sent", what);
    case "scheduled": {
      const title = `Sends ${longTime(sending.send_at)}`;
      return emptyState("clock", title, error || what, cancel("Cancel and edit"));
    }
    case "awaiting": {
      const review = () => openLink(sending.approval_url);
      const open = () => Object.assign(draft, { status: "editing", isReviewing: true });
      return emptyState(
        "hourglass",
        "Waiting for your approval",
        error || `${what} is sent once you approve it in Mailpane.`,
        h(
          ".answers",
          {},
          cancel("Cancel and edit"),
          button("Open the draft", open),
          button("Review and approve", review, { class: "primary" }),
        ),
      );
    }
    case "discarded":
      return emptyState("trash", "Draft discarded", "Nothing was sent.");
    default:
      return emptyState("file", "This is no longer a draft", "It has been sent or discarded.");
  }
}
