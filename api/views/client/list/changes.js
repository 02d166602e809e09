// Changing threads, with undo. A change shows at once, and is rolled back if the server refuses.

import { write } from "../host/host.js";
import { askToChoose } from "../shared/dialogs.js";
import { find } from "../shared/dom.js";
import { nameOf, pluralize } from "../shared/format.js";
import { serialQueue } from "../shared/queue.js";
import { showError, toast } from "../shared/toast.js";
import { keyOf, list, loadList, moveCursor, rows, showOptimistically } from "./state.js";

/**
 * @typedef {object} Change
 * @property {string} action
 * @property {string} verb
 * @property {string} done
 * @property {(row: Row) => Partial<Row>} patch
 * @property {Row["place"]} [to] Where it moves a thread.
 * @property {boolean} [onlyShown] It marks the row's own message, and not the whole thread.
 * @property {Json} [args]
 */

/** @type {(action: string, verb: string, done: string, to: Row["place"]) => Change} */
const move = (action, verb, done, to) => ({ action, verb, done, to, patch: () => ({ place: to }) });
/** @type {(action: string, verb: string, done: string, patch: Partial<Row>) => Change} */
const mark = (action, verb, done, patch) => ({ action, verb, done, patch: () => patch });

export const CHANGES = {
  archive: move("archive", "Archive", "Archived", "archive"),
  trash: move("trash", "Trash", "Moved to trash", "trash"),
  spam: move("spam", "Report", "Reported as spam", "spam"),
  snooze: move("snooze", "Snooze", "Snoozed", "archive"),
  restore: {
    ...move("label", "Move", "Moved to the inbox", "inbox"),
    args: { labelIds: ["INBOX"] },
  },
  star: { ...mark("star", "Star", "Starred", { starred: true }), onlyShown: true },
  unstar: mark("unstar", "Unstar", "Star removed", { starred: false }),
  read: mark("read", "Mark", "Marked read", { unread: false }),
  unread: { ...mark("unread", "Mark", "Marked unread", { unread: true }), onlyShown: true },
};
const ASKS_ABOUT_VIPS = ["archive", "trash", "spam"];

/** @type {(() => Promise<unknown>)[]} */
const undoStack = [];
const enqueue = serialQueue();

/**
 * Asks before mail from a VIP is moved away, and returns the rows to change.
 * @param {Change} change
 * @param {Row[]} chosen
 */
export async function confirmVips({ action, verb }, chosen) {
  const vips = chosen.filter((row) => row.vip);
  if (!vips.length || !ASKS_ABOUT_VIPS.includes(action)) return chosen;
  const others = chosen.filter((row) => !row.vip);
  const text =
    vips.length === 1
      ? `“${vips[0].subject}” has mail from a VIP${vips[0].people.length === 1 ? `, ${nameOf(vips[0].people[0])}` : ""}.`
      : `${vips.length} of these threads have mail from VIPs.`;
  const choices = others.length
    ? [
        { label: "Skip VIP mail", value: others },
        { label: `${verb} all ${chosen.length}`, value: chosen },
      ]
    : [{ label: verb, value: chosen }];
  return (await askToChoose(`${verb} VIP mail?`, text, choices)) ?? [];
}

/**
 * Whether the change takes a thread out of the list that is shown.
 * @param {Change} change
 */
export function leavesList({ to }) {
  const { tab, query } = list.params;
  if (!to) return false;
  if (tab === "search" && /\bin:(trash|spam)\b/i.test(query)) return to !== "archive";
  return tab === "search" || tab === "waiting" ? to === "trash" || to === "spam" : to !== "inbox";
}

/**
 * @param {Change} change
 * @param {Row[]} chosen Those from VIPs have been confirmed.
 */
export async function applyChange(change, chosen, { quietly = false } = {}) {
  const { params } = list;
  const keys = rows().map(keyOf);
  const positions = chosen.map((row) => keys.indexOf(keyOf(row)));
  const patch = (/** @type {Row} */ row) => ({ ...change.patch(row), pending: true });
  const outcome = enqueue(() => send(change, chosen));
  const before = new Map(chosen.map((row) => [keyOf(row), row]));
  const withdrawUndo = quietly
    ? null
    : offerUndo(
        chosen.length > 1 ? `${change.done}: ${pluralize(chosen.length, "thread")}` : change.done,
        outcome,
        (undone) => {
          const back = (/** @type {Row} */ row) => before.get(keyOf(row)) ?? {};
          if (list.params === params && !find(".reader")) moveCursor(chosen[0]);
          return showOptimistically(
            { rows: chosen, patch: back, ...(list.params === params && { positions }) },
            undone,
          );
        },
      );
  try {
    const { skipped } = await showOptimistically(
      { rows: chosen, patch, hide: leavesList(change) },
      outcome,
    );
    await askAboutSkipped(change, chosen, skipped);
  } catch (error) {
    withdrawUndo?.();
    if (!quietly) showError("Nothing was changed.", error);
  }
}

/**
 * @param {Change} change
 * @param {Row[]} chosen
 */
function send({ action, onlyShown, args }, chosen) {
  const items = chosen.flatMap(({ inboxId, messageId, messageIds }) =>
    (onlyShown ? [messageId] : messageIds).map((id) => ({ inboxId, messageId: id })),
  );
  const tool = ["snooze", "unlabel"].includes(action) ? "triage_messages" : "inbox_view_action";
  return write(tool, { action, items, vipConfirmed: chosen.some((row) => row.vip), ...args });
}

/**
 * A sender may have become a VIP since the list was drawn.
 * @param {Change} change
 * @param {Row[]} chosen
 * @param {{messageId: string, reason: string}[]} skipped
 */
async function askAboutSkipped(change, chosen, skipped) {
  const ids = new Set(skipped.filter((one) => one.reason === "vip").map((one) => one.messageId));
  const left = chosen.filter((row) => row.messageIds.some((id) => ids.has(id)));
  if (!left.length) return;
  toast("VIP mail was left where it is.");
  const agreed = await confirmVips(
    change,
    left.map((row) => ({ ...row, vip: true })),
  );
  if (agreed.length) await applyChange(change, agreed);
}

/**
 * Say what was done, and let z or the toast undo it. Returns a function that withdraws the offer.
 * @param {string} text
 * @param {Promise<{undoId: string | null}>} outcome
 * @param {(undone: Promise<any>) => Promise<any>} [showUndone]
 */
export function offerUndo(text, outcome, showUndone = (undone) => undone.finally(loadList)) {
  const undo = async () => {
    toast("Undone");
    const undone = enqueue(async () => {
      // With no id the tool would undo some other change.
      const { undoId } = await outcome;
      return undoId ? write("undo_view_action", { undoId }) : { conflicts: [] };
    });
    try {
      const { conflicts } = await showUndone(undone);
      if (conflicts.length)
        toast(`Undone, but for ${pluralize(conflicts.length, "message")} changed since.`);
    } catch (error) {
      showError("That was not undone.", error);
    }
  };
  undoStack.push(undo);
  toast(text, undoLast);
  return () => undoStack.includes(undo) && undoStack.splice(undoStack.indexOf(undo), 1);
}

export function undoLast() {
  return undoStack.length ? undoStack.pop()?.() : toast("There is nothing to undo.");
}
