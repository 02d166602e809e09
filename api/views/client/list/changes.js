// Changing threads. The list shows a change at once; the toast waits for the server's answer.

import { write } from "../host/host.js";
import { askToChoose } from "../shared/dialogs.js";
import { find } from "../shared/dom.js";
import { nameOf, pluralize, quoted } from "../shared/format.js";
import { keyOf, list, moveCursor, rows, showOptimistically, threadOf } from "./state.js";
import { inOrder, offerUndo } from "./undo.js";

/**
 * @typedef {object} Change
 * @property {string} action
 * @property {string} verb
 * @property {string} doing With % for the threads, as in "moving % to the trash".
 * @property {string} done
 * @property {(row: Row) => Partial<Row>} patch
 * @property {Row["place"]} [to] Where it moves a thread.
 * @property {boolean} [onlyShown] It marks the row's own message, and not the whole thread.
 * @property {Json} [args]
 */

/** @type {(action: string, words: string[], patch: Partial<Row>, more?: Partial<Change>) => Change} */
const define = (action, [verb, doing, done], patch, more) => ({
  action,
  verb,
  doing,
  done,
  patch: () => patch,
  to: patch.place,
  ...more,
});

export const CHANGES = {
  archive: define("archive", ["Archive", "archiving %", "Archived"], { place: "archive" }),
  trash: define("trash", ["Trash", "moving % to the trash", "Moved to trash"], { place: "trash" }),
  spam: define("spam", ["Report", "reporting % as spam", "Reported as spam"], { place: "spam" }),
  snooze: define("snooze", ["Snooze", "snoozing %", "Snoozed"], { place: "archive" }),
  unsnooze: define("unsnooze", ["Unsnooze", "unsnoozing %", "Back in the inbox"], {
    place: "inbox",
    reminder: null,
  }),
  followUp: define("follow_up", ["Follow up", "setting a follow-up on %", "Follow-up set"], {}),
  done: define("done", ["Mark", "marking % done", "Marked done"], { done: true }),
  reopen: define(
    "unlabel",
    ["Reopen", "reopening %", "Reopened"],
    { done: false },
    { args: { labelIds: ["MCP/Done"] } },
  ),
  restore: define(
    "label",
    ["Move", "moving % to the inbox", "Moved to the inbox"],
    { place: "inbox" },
    { args: { labelIds: ["INBOX"] } },
  ),
  star: define("star", ["Star", "starring %", "Starred"], { starred: true }, { onlyShown: true }),
  unstar: define("unstar", ["Unstar", "unstarring %", "Star removed"], { starred: false }),
  read: define("read", ["Mark", "marking % read", "Marked read"], { unread: false }),
  unread: define(
    "unread",
    ["Mark", "marking % unread", "Marked unread"],
    { unread: true },
    { onlyShown: true },
  ),
};
const ASKS_ABOUT_VIPS = ["archive", "trash", "spam"];
const VIEW_ACTIONS = ["archive", "trash", "spam", "star", "unstar", "read", "unread", "label"];
const PLACES = {
  inbox: "in the inbox",
  archive: "not in the inbox",
  trash: "in the trash",
  spam: "in spam",
};

/**
 * Why the change would do nothing to this thread, if it would not.
 * @param {Change} change
 * @param {Row} row
 */
export function obstacleTo({ action, to }, { place, reminder, draftId }) {
  if (draftId) return "a draft";
  const isDiscarded = place === "trash" || place === "spam";
  if (action === "archive")
    return place !== "inbox" && reminder?.kind !== "snooze" && PLACES[place];
  if (["star", "snooze", "follow_up", "done"].includes(action)) return isDiscarded && PLACES[place];
  return to === place && `${PLACES[place]} already`;
}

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
 * Whether the change takes a row out of the list that is shown. The server's next page decides.
 * @param {Change} change
 * @param {Row} row
 */
export function leavesList({ action, to }, { section, reminder }) {
  const { tab, query } = list.params;
  const isDiscarded = to === "trash" || to === "spam";
  if (action === "done") return ["brief", "reply", "waiting", "ranked"].includes(tab);
  if (!to) return false;
  if (tab === "snoozed") return action !== "snooze" && reminder?.kind === "snooze";
  if (tab === "search" && /\bin:(trash|spam)\b/i.test(query)) return to !== "archive";
  if (section === "waiting" || section === "promised") return isDiscarded || action === "snooze";
  return tab === "search" || tab === "waiting" ? isDiscarded : to !== "inbox";
}

/**
 * @param {Change} change
 * @param {Row[]} chosen Those from VIPs have been confirmed.
 */
export async function applyChange(change, chosen) {
  const { params } = list;
  const keys = rows().map(keyOf);
  // The brief can show a thread twice, and an undo brings both rows back.
  const threads = new Set(chosen.map(threadOf));
  const shown = rows().filter((row) => threads.has(threadOf(row)));
  const positions = shown.map((row) => keys.indexOf(keyOf(row)));
  const before = new Map(shown.map((row) => [keyOf(row), row]));
  const outcome = inOrder(() => send(change, chosen));
  const showUndone = (/** @type {Promise<any>} */ undone) => {
    const back = (/** @type {Row} */ row) => before.get(keyOf(row)) ?? {};
    const isHere = list.params === params;
    if (isHere && !find(".reader")) moveCursor(chosen[0]);
    return showOptimistically({ rows: shown, patch: back, ...(isHere && { positions }) }, undone);
  };
  const doing = change.doing.replace("%", () => nameThreads(chosen));
  const progress = offerUndo(
    `${doing[0].toUpperCase()}${doing.slice(1)}…`,
    doing,
    outcome,
    showUndone,
  );
  try {
    const patch = (/** @type {Row} */ row) => ({ ...change.patch(row), pending: true });
    /** @type {Changed} */
    const result = await showOptimistically(
      { rows: chosen, patch, hide: (row) => leavesList(change, row) },
      outcome,
    );
    const vips = skippedRows(chosen, result, "vip", "some");
    const gone = skippedRows(chosen, result, "not_found", "every");
    const count = chosen.length - vips.length - gone.length;
    const rest = [
      vips.length > 0 && "VIP mail was left where it is.",
      gone.length > 0 && `${nameThreads(gone)} no longer ${gone.length > 1 ? "exist" : "exists"}.`,
    ].filter(Boolean);
    const done = chosen.length > 1 ? `${change.done}: ${pluralize(count, "thread")}` : change.done;
    if (result.changed) progress.done([done, rest.join(" ")].filter(Boolean).join(". "));
    else progress.unchanged(`Nothing was changed. ${rest.join(" ") || "It was so already."}`);
    // A sender may have become a VIP since the list was drawn.
    const agreed = await confirmVips(
      change,
      vips.map((row) => ({ ...row, vip: true })),
    );
    if (agreed.length) await applyChange(change, agreed);
  } catch (error) {
    progress.failed("Nothing was changed.", error);
  }
}

/**
 * Marks messages read because they were shown. It has no toast, and z passes over it.
 * @param {Row} row With only those messages in `messageIds`.
 * @param {boolean} isAll No unread message is left in the thread.
 */
export function markShownRead(row, isAll) {
  const outcome = inOrder(() => send(CHANGES.read, [row]));
  return showOptimistically({ rows: [row], patch: () => ({ unread: !isAll }) }, outcome);
}

/** @param {Row[]} chosen */
export function nameThreads(chosen) {
  return chosen.length === 1 ? quoted(chosen[0].subject) : pluralize(chosen.length, "thread");
}

/**
 * @param {Change} change
 * @param {Row[]} chosen
 */
function send({ action, onlyShown, args }, chosen) {
  const items = chosen.flatMap(({ inboxId, messageId, messageIds }) =>
    (onlyShown ? [messageId] : messageIds).map((id) => ({ inboxId, messageId: id })),
  );
  const tool = VIEW_ACTIONS.includes(action) ? "inbox_view_action" : "triage_messages";
  return write(tool, { action, items, vipConfirmed: chosen.some((row) => row.vip), ...args });
}

/**
 * @param {Row[]} chosen
 * @param {Changed} result
 * @param {string} reason
 * @param {"some" | "every"} howMany Of a row's messages.
 */
function skippedRows(chosen, { skipped }, reason, howMany) {
  const ids = new Set(skipped.filter((one) => one.reason === reason).map((one) => one.messageId));
  return chosen.filter((row) => row.messageIds[howMany]((id) => ids.has(id)));
}
