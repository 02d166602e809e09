// Changing threads and undoing it. A change shows at once, and is taken back if it is refused.

import { confirmWith } from "./dialogs.js";
import { find } from "./dom.js";
import { write } from "./host.js";
import { keyOf, list, load, moveCursor, presume, rows } from "./listing.js";
import { complain, toast } from "./toast.js";
import { counted, nameOf } from "./words.js";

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
const SPARES_VIPS = ["archive", "trash", "spam"];

/** @type {(() => Promise<unknown>)[]} */
const undoable = [];
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Changes reach the server in the order in which they were made.
 * @template T
 * @param {() => Promise<T>} work
 */
function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

/**
 * The rows to go on with, once the person has answered for those from VIPs.
 * @param {Change} change
 * @param {Row[]} chosen
 */
export async function confirmed({ action, verb }, chosen) {
  const vips = chosen.filter((row) => row.vip);
  if (!vips.length || !SPARES_VIPS.includes(action)) return chosen;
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
  return (await confirmWith(`${verb} VIP mail?`, text, choices)) ?? [];
}

/** @param {Change} change */
export function hides({ to }) {
  const { tab, query } = list.where;
  if (!to) return false;
  if (tab === "search" && /\bin:(trash|spam)\b/i.test(query)) return to !== "archive";
  return tab === "search" || tab === "waiting" ? to === "trash" || to === "spam" : to !== "inbox";
}

/**
 * @param {Change} change
 * @param {Row[]} chosen Those from VIPs have been confirmed.
 */
export async function apply(change, chosen, { quietly = false } = {}) {
  const { where } = list;
  const keys = rows().map(keyOf);
  const places = chosen.map((row) => keys.indexOf(keyOf(row)));
  const patch = (/** @type {Row} */ row) => ({ ...change.patch(row), pending: true });
  const outcome = inTurn(() => send(change, chosen));
  const before = new Map(chosen.map((row) => [keyOf(row), row]));
  const takeBack = quietly
    ? null
    : offerUndo(
        chosen.length > 1 ? `${change.done}: ${counted(chosen.length, "thread")}` : change.done,
        outcome,
        (undone) => {
          const back = (/** @type {Row} */ row) => before.get(keyOf(row)) ?? {};
          if (list.where === where && !find(".reader")) moveCursor(chosen[0]);
          return presume(
            { rows: chosen, patch: back, ...(list.where === where && { places }) },
            undone,
          );
        },
      );
  try {
    const { skipped } = await presume({ rows: chosen, patch, hide: hides(change) }, outcome);
    await askAboutSkipped(change, chosen, skipped);
  } catch (error) {
    takeBack?.();
    if (!quietly) complain("Nothing was changed.", error);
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
  const spared = chosen.filter((row) => row.messageIds.some((id) => ids.has(id)));
  if (!spared.length) return;
  toast("VIP mail was left where it is.");
  const agreed = await confirmed(
    change,
    spared.map((row) => ({ ...row, vip: true })),
  );
  if (agreed.length) await apply(change, agreed);
}

/**
 * Say what was done, and let z or the toast undo it. Returns a function that withdraws the offer.
 * @param {string} text
 * @param {Promise<{undoId: string | null}>} outcome
 * @param {(undone: Promise<any>) => Promise<any>} [showUndone]
 */
export function offerUndo(text, outcome, showUndone = (undone) => undone.finally(load)) {
  const undo = async () => {
    toast("Undone");
    const undone = inTurn(async () => {
      // With no id the tool would undo some other change.
      const { undoId } = await outcome;
      return undoId ? write("undo_view_action", { undoId }) : { conflicts: [] };
    });
    try {
      const { conflicts } = await showUndone(undone);
      if (conflicts.length)
        toast(`Undone, but for ${counted(conflicts.length, "message")} changed since.`);
    } catch (error) {
      complain("That was not undone.", error);
    }
  };
  undoable.push(undo);
  toast(text, undoLast);
  return () => undoable.includes(undo) && undoable.splice(undoable.indexOf(undo), 1);
}

export function undoLast() {
  return undoable.length ? undoable.pop()?.() : toast("There is nothing to undo.");
}
