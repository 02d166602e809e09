// The actions on threads that buttons and keyboard shortcuts run.

import { write } from "../host/host.js";
import { closeThread, loadThread, openRow, openThread, reader } from "../reader/state.js";
import { iconButton } from "../shared/controls.js";
import { actionMenu } from "../shared/dialogs.js";
import { longTime } from "../shared/format.js";
import { chooseTime } from "../shared/time_picker.js";
import { progressToast, toast } from "../shared/toast.js";
import { CHANGES, applyChange, confirmVips, nameThreads, obstacleTo } from "./changes.js";
import {
  cursorRow,
  keyOf,
  list,
  loadList,
  moveCursor,
  neighbour,
  pin,
  rows,
  threadOf,
} from "./state.js";
import { inOrder } from "./undo.js";
import { pickLabel } from "./labels.js";

/** @typedef {(chosen: Row[], cause?: Event) => unknown} Action */

/** What a key acts on: the selection, else the open thread, else the row at the cursor. */
export function targets() {
  if (list.selected.size) return rows().filter((row) => list.selected.has(keyOf(row)));
  const row = reader.open ? openRow() : cursorRow();
  return row ? [row] : [];
}

/**
 * @param {import("./changes.js").Change} change
 * @param {Row[]} wanted
 */
export async function changeThreads(change, wanted) {
  const possible = wanted.filter((row) => !obstacleTo(change, row));
  if (!possible.length) {
    const subject = `${nameThreads(wanted)} ${wanted.length > 1 ? "are" : "is"}`;
    return toast(`Nothing was changed. ${subject} ${obstacleTo(change, wanted[0])}.`);
  }
  const chosen = await confirmVips(change, possible);
  if (!chosen.length) return;
  const isOpen = chosen.some((row) => reader.open && threadOf(row) === threadOf(reader.open.ref));
  const [shown, at] = [rows(), cursorRow()];
  const isDealtWith = change.to || change === CHANGES.done;
  if (!isDealtWith) chosen.forEach(pin);
  else for (const row of chosen) list.selected.delete(keyOf(row));
  const applied = applyChange(change, chosen);
  if (at && !rows().some((row) => keyOf(row) === keyOf(at)))
    moveCursor(neighbour(shown, keyOf(at)));
  // Opening the next thread would mark it read, which no undo of this change takes back.
  if (isOpen && (isDealtWith || change === CHANGES.unread)) closeThread();
  await applied;
  if (reader.open && isOpen) await loadThread(reader.open);
}

/** @type {Record<string, Action>} */
export const ACTIONS = {
  archive: (chosen) => changeThreads(CHANGES.archive, chosen),
  restore: (chosen) => changeThreads(CHANGES.restore, chosen),
  trash: (chosen) => changeThreads(CHANGES.trash, chosen),
  spam: (chosen) => changeThreads(CHANGES.spam, chosen),
  read: (chosen) => changeThreads(CHANGES.read, chosen),
  unread: (chosen) => changeThreads(CHANGES.unread, chosen),
  star: (chosen) =>
    changeThreads(chosen.every((row) => row.starred) ? CHANGES.unstar : CHANGES.star, chosen),
  done: (chosen) =>
    changeThreads(chosen.every((row) => row.done) ? CHANGES.reopen : CHANGES.done, chosen),
  snooze: remind(CHANGES.snooze, "Snooze until", "Snoozed until"),
  followUp: remind(CHANGES.followUp, "If nobody answers, remind me", "Follow-up set for"),
  label,
};

/**
 * @param {import("./changes.js").Change} change
 * @param {string} question
 * @param {string} done
 * @returns {Action}
 */
function remind(change, question, done) {
  return async (chosen, cause) => {
    if (chosen.every((row) => obstacleTo(change, row))) return changeThreads(change, chosen);
    const time = await chooseTime(question, cause);
    if (!time) return;
    const until = time.toISOString();
    const reminder = /** @type {Row["reminder"]} */ ({ kind: change.action, at: until });
    const patch = (/** @type {Row} */ row) => ({ ...change.patch(row), reminder });
    await changeThreads(
      { ...change, done: `${done} ${longTime(time)}`, args: { until }, patch },
      chosen,
    );
  };
}

/** @param {Row} row It has a snooze or a follow-up. */
export async function cancelReminder(row) {
  const { inboxId, messageId, reminder } = row;
  if (reminder?.kind === "snooze") return changeThreads(CHANGES.unsnooze, [row]);
  // One that was set a moment ago has no id yet, and with no id the tool would undo something else.
  const undoId = reminder?.undoId;
  if (!undoId) return;
  const refresh = () => Promise.all([loadList(), reader.open && loadThread(reader.open)]);
  const setAgain = async () => {
    const args = { action: "follow_up", items: [{ inboxId, messageId }], until: reminder?.at };
    const progress = progressToast("Undoing…");
    await inOrder(() => write("triage_messages", args)).then(
      () => progress.done(`The follow-up on ${nameThreads([row])} is set again`),
      (error) => progress.failed("That was not undone.", error),
    );
    await refresh();
  };
  const progress = progressToast("Cancelling the follow-up…", setAgain);
  try {
    await inOrder(() => write("undo_view_action", { undoId }));
    progress.done("Follow-up cancelled");
  } catch (error) {
    progress.failed("The follow-up was not cancelled.", error);
  }
  await refresh();
}

/** @type {Action} */
async function label(chosen, cause) {
  const isOnAll = (/** @type {string} */ name) =>
    chosen.every((row) => row.labels.some((one) => one.name === name));
  const name = await pickLabel(
    chosen.map((row) => row.inboxId),
    isOnAll,
    cause,
  );
  if (!name) return;
  const removes = isOnAll(name);
  const patch = (/** @type {Row} */ row) => {
    const others = row.labels.filter((one) => one.name !== name);
    return { labels: removes ? others : [...others, { id: name, name }] };
  };
  const [action, doing, done] = removes
    ? ["unlabel", "taking a label off %", `Label ${name} removed`]
    : ["label", "labelling %", `Labelled ${name}`];
  await changeThreads(
    { action, verb: "Label", doing, done, patch, args: { labelIds: [name] } },
    chosen,
  );
}

/**
 * Those of the named actions that would do something to these threads.
 * @param {Row[]} chosen
 * @param {string[]} names
 */
function offered(chosen, names) {
  const isInInbox = chosen.some((row) => row.place === "inbox");
  const isUnread = chosen.some((row) => row.unread);
  /** @type {Record<string, [icon: string, label: string, action: string, keys?: string]>} */
  const buttons = {
    done: chosen.every((row) => row.done)
      ? ["reply", "Reopen", "done", "d"]
      : ["check", "Done", "done", "d"],
    archive: isInInbox
      ? ["archive", "Archive", "archive", "e"]
      : ["inbox", "Move to inbox", "restore"],
    trash: ["trash", "Trash", "trash", "#"],
    spam: ["spam", "Report spam", "spam", "!"],
    read: isUnread
      ? ["read", "Mark read", "read", "Shift+I"]
      : ["unread", "Mark unread", "unread", "Shift+U"],
    snooze: ["clock", "Snooze", "snooze", "b"],
    followUp: ["flag", "Follow up", "followUp", "w"],
    label: ["label", "Label", "label", "l"],
    star: ["star", "Star", "star", "s"],
  };
  const isPossible = (/** @type {string} */ name) => {
    const change = /** @type {Json} */ (CHANGES)[buttons[name][2]];
    return !change || chosen.some((row) => !obstacleTo(change, row));
  };
  return names.filter(isPossible).map((name) => {
    const [icon, label, action, keys] = buttons[name];
    const pressed = name === "star" ? chosen.every((row) => row.starred) : undefined;
    const run = (/** @type {Event | undefined} */ cause) => ACTIONS[action](chosen, cause);
    return { name, icon, label, keys, pressed, run };
  });
}

/**
 * @param {Row[]} chosen
 * @param {string[]} names
 * @param {Json} [props]
 */
export function actionButtons(chosen, names, props = {}) {
  return offered(chosen, names).map(({ name, icon, label, keys, pressed, run }) =>
    iconButton(icon, label, run, { key: name, keys, "aria-pressed": pressed, ...props }),
  );
}

/**
 * Every action. Where there is no room for all, the rarer ones go into a menu.
 * @param {Row[]} chosen
 */
export function actionBar(chosen) {
  const rarer = ["followUp", "spam", "read", "label", "star"];
  const choices = offered(chosen, rarer).map(({ icon, label, pressed, run }) => ({
    icon,
    label,
    checked: pressed,
    value: () => run(undefined),
  }));
  return [
    actionButtons(chosen, ["done", "archive", "trash", "snooze"]),
    actionButtons(chosen, rarer, { class: "if-roomy" }),
    iconButton("more", "More actions", (event) => actionMenu("More actions", choices, event), {
      class: "if-cramped",
    }),
  ];
}

/** @param {number} by */
export function stepCursor(by) {
  const [shown, at] = [rows(), cursorRow()];
  const next = at && shown[shown.findIndex((row) => keyOf(row) === keyOf(at)) + by];
  return next && reader.open ? openThread(next) : moveCursor(next ?? at, { focus: !reader.open });
}

/**
 * @param {Row} row
 * @param {boolean} [isRange] From the cursor to here.
 */
export function toggleSelected(row, isRange) {
  const keys = rows().map(keyOf);
  const [from, to] = [isRange ? list.cursor : keyOf(row), keyOf(row)].map((key) =>
    keys.indexOf(key),
  );
  const wanted = !list.selected.has(keyOf(row));
  for (const key of keys.slice(Math.max(0, Math.min(from, to)), Math.max(from, to) + 1)) {
    list.selected[wanted ? "add" : "delete"](key);
  }
  list.cursor = keyOf(row);
}

/** @param {boolean} wanted */
export function selectAll(wanted) {
  list.selected = new Set(wanted ? rows().map(keyOf) : []);
}
