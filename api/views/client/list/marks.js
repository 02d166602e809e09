// What a thread or draft is waiting for, as a mark on its row, and the buttons that go with a send.

import { write } from "../host/host.js";
import { button, icon } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { longTime } from "../shared/format.js";
import { openLink } from "../shared/links.js";
import { showError, toast } from "../shared/toast.js";
import { loadList } from "./state.js";

/** @type {Record<string, [text: string, tone: string]>} */
const SENDS = {
  scheduled: ["Scheduled", "timer"],
  awaiting_approval: ["Awaits approval", "warn"],
  held: ["Not sent", "danger"],
  failed: ["Not sent", "danger"],
  unknown: ["May have been sent", "warn"],
};

/**
 * @param {Send} send
 * @param {boolean} [withTime]
 */
export function sendMark({ state, at }, withTime) {
  const [name, tone] = SENDS[state];
  const when = state === "scheduled" && at && `Sends ${longTime(at)}`;
  return h("span.mark.whole", { class: tone, title: when }, (withTime && when) || name);
}

/** @param {NonNullable<Row["reminder"]>} reminder */
export function reminderMark({ kind, at }) {
  const [name, text] = kind === "snooze" ? ["clock", "Until"] : ["flag", "Follow up"];
  return h("span.mark.whole.timer", {}, icon(name), `${text} ${longTime(at)}`);
}

/** @param {Send | null} send */
export function sendButtons(send) {
  if (!send || !["scheduled", "awaiting_approval"].includes(send.state)) return null;
  const { approvalUrl, undoId } = send;
  return [
    approvalUrl && button("Review", () => openLink(approvalUrl), { key: "review" }),
    button("Cancel send", () => cancelSend(undoId), { class: "quiet" }),
  ];
}

/** @param {string} undoId */
async function cancelSend(undoId) {
  try {
    await write("undo_view_action", { undoId });
    toast("It will not be sent. The draft is kept.");
  } catch (error) {
    showError("The send was not cancelled.", error);
  }
  await loadList();
}
