// Sending a draft. Only what the person saw is sent, and "Sent" waits until the server knows it.

import { write } from "../host/host.js";
import { askToConfirm } from "../shared/dialogs.js";
import { longTime } from "../shared/format.js";
import { ChangedElsewhere, FROM_VIEW, mayStillHappen } from "./draft.js";
import { textOf } from "./rich_text.js";

/** @import { Draft } from "./draft.js" */

const SEND_TOKEN = "mailpane/sendToken";
/** A recipient who appeared this shortly before the click has not been noticed. */
const UNSEEN_MS = 1500;

/**
 * @param {Draft} draft
 * @param {Date} [at]
 */
export async function send(draft, at) {
  if (draft.status !== "editing" || draft.isGone) return;
  const { to, cc, bcc } = draft.fields;
  if (!(to + cc + bcc).trim()) return void (draft.error = "Add a recipient.");
  const [merges, isUnseen] = [draft.merges, Date.now() - draft.widenedAt < UNSEEN_MS];
  if (isEmpty(draft) && !(await askToConfirm("Send it empty?", "It has no text.", "Send anyway")))
    return;
  if (draft.status !== "editing") return;
  [draft.status, draft.widenedAt] = ["sending", 0];
  /** @type {Json} */
  let outcome = { isWithdrawn: true };
  await draft.attempt(async () => {
    if (isUnseen || draft.merges !== merges) throw new ChangedElsewhere();
    await draft.store({ mayMerge: false });
    const [unfinished] = Object.values(draft.unfinished).flat();
    if (unfinished) throw new Error(`“${unfinished}” is not an email address.`);
    outcome = await confirmRecipients(await requestSend(draft, at));
  });
  if (draft.status !== "sending") return;
  if (outcome.isWithdrawn) return void (draft.status = "editing");
  const { send_at, undo_id: send_undo_id, approval_url } = outcome;
  draft.sending = { send_at, send_undo_id, approval_url };
  draft.isReviewing = false;
  if (outcome.awaiting_approval) draft.become("awaiting");
  else draft.become(!outcome.scheduled ? "sent" : at ? "scheduled" : "leaving");
}

/** Resolves to whether the send was stopped. @param {Draft} draft */
export async function cancelSend(draft) {
  const undoId = draft.sending.send_undo_id;
  const isStopped = await draft.attempt(async () => {
    // With no id the tool would undo some other change.
    if (!undoId) throw new Error("It has been handed to Gmail, and cannot be called back.");
    await write("undo_view_action", { undoId });
    draft.sending = {};
    draft.become("editing");
  });
  return isStopped;
}

/** @param {Draft} draft */
function isEmpty({ fields, files, adding, forwardOf }) {
  return !(textOf(fields.body).trim() || files.length || adding.length || forwardOf);
}

/**
 * Calls gmail_send. If the thread was answered meanwhile, the person decides.
 * @param {Draft} draft
 * @param {Date} [at]
 * @returns {Promise<Json>}
 */
async function requestSend(draft, at, again = false) {
  const args = { revision: draft.revision, send_at: at?.toISOString(), again };
  return write("gmail_send", { ...draft.ref, ...FROM_VIEW, ...args }).catch(async (error) => {
    if (mayStillHappen(error))
      throw new Error(`${error.message} Whether it was sent is not known. It will not go twice.`);
    if (await draft.pullChanges().catch(() => false)) throw new ChangedElsewhere();
    if (!error.hint?.includes("again: true")) throw error;
    const [question, why] = error.message.includes("already in Sent")
      ? ["Send it again?", "This message is already in Sent. Another mail app may have sent it."]
      : [
          "Send a second reply?",
          "Another message of yours has gone in this thread since this draft was written.",
        ];
    const isWanted = await askToConfirm(question, why, "Send anyway");
    return isWanted ? requestSend(draft, at, true) : { isWithdrawn: true };
  });
}

/**
 * Asks the person about new recipients. Only a view gets the token that confirms them.
 * @param {Json} outcome
 * @returns {Promise<Json>}
 */
async function confirmRecipients(outcome) {
  const token = outcome._meta?.[SEND_TOKEN];
  if (!token) return outcome;
  const later = outcome.send_at ? ` It would go ${longTime(outcome.send_at)}.` : "";
  const isWanted = await askToConfirm(
    "Send to someone new?",
    `You have never written to ${outcome.new_recipients.join(", ")}.${later}`,
    "Yes, send it",
  );
  if (isWanted) return write("gmail_composer_confirm", { token });
  await write("undo_view_action", { undoId: outcome.undo_id });
  return { isWithdrawn: true };
}
