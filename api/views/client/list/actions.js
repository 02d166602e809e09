// The actions on threads that buttons and keyboard shortcuts run.

import { read } from "../host/host.js";
import { closeThread, loadThread, openRow, openThread, reader } from "../reader/state.js";
import { iconButton } from "../shared/controls.js";
import { choose } from "../shared/dialogs.js";
import { longTime } from "../shared/format.js";
import { chooseTime } from "../shared/time_picker.js";
import { showError, toast } from "../shared/toast.js";
import {
  CHANGES,
  applyChange,
  confirmVips,
  leavesList,
  nameThreads,
  obstacleTo,
} from "./changes.js";
import { cursorRow, keyOf, list, moveCursor, neighbour, pin, rows } from "./state.js";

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
  const keys = new Set(chosen.map(keyOf));
  const isOpen = reader.open !== null && keys.has(keyOf(reader.open.ref));
  const [shown, at] = [rows(), cursorRow()];
  if (!change.to) chosen.forEach(pin);
  else for (const key of keys) list.selected.delete(key);
  const applied = applyChange(change, chosen);
  if (leavesList(change) && at && keys.has(keyOf(at))) moveCursor(neighbour(shown, keyOf(at)));
  // Opening the next thread would mark it read, which no undo of this change takes back.
  if (isOpen && (change.to || change === CHANGES.unread)) closeThread();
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
  async snooze(chosen, cause) {
    if (chosen.every((row) => obstacleTo(CHANGES.snooze, row)))
      return changeThreads(CHANGES.snooze, chosen);
    const time = await chooseTime("Snooze until", cause);
    if (!time) return;
    const until = { done: `Snoozed until ${longTime(time)}`, args: { until: time.toISOString() } };
    await changeThreads({ ...CHANGES.snooze, ...until }, chosen);
  },
  label,
};

/** @type {Action} */
async function label(chosen, cause) {
  /** @type {(Label & {inboxId: string, type: string})[]} */
  let labels;
  // An event loses its currentTarget at the first await.
  const beside = /** @type {Event | undefined} */ (cause && { currentTarget: cause.currentTarget });
  try {
    labels = (await read("list_labels")).labels;
  } catch (error) {
    return showError("The labels cannot be listed.", error);
  }
  const has = (/** @type {string} */ name) => (/** @type {Row} */ row) =>
    labels.some((one) => one.name === name && one.inboxId === row.inboxId);
  const names = new Set(labels.filter((one) => one.type === "user").map((one) => one.name));
  const choices = [...names]
    .filter((name) => chosen.every(has(name)))
    .sort((a, b) => a.localeCompare(b))
    .map((name) => {
      const checked = chosen.every((row) => row.labels.some((one) => one.name === name));
      return { icon: "label", label: name, checked, value: { name, checked } };
    });
  const picked = await choose("Label as", choices, { cause: beside, filter: true });
  if (!picked) return;
  const { name, checked } = picked;
  const patch = (/** @type {Row} */ row) => {
    const others = row.labels.filter((one) => one.name !== name);
    return { labels: checked ? others : [...others, { id: name, name }] };
  };
  const [action, doing, done] = checked
    ? ["unlabel", "taking a label off %", `Label ${name} removed`]
    : ["label", "labelling %", `Labelled ${name}`];
  await changeThreads(
    { action, verb: "Label", doing, done, patch, args: { labelIds: [name] } },
    chosen,
  );
}

/**
 * @param {Row[]} chosen
 * @param {string[]} names
 * @param {Json} [props]
 */
export function actionButtons(chosen, names, props = {}) {
  const isInInbox = chosen.some((row) => row.place === "inbox");
  const isUnread = chosen.some((row) => row.unread);
  /** @type {Record<string, [icon: string, label: string, action: string, keys?: string]>} */
  const buttons = {
    archive: isInInbox
      ? ["archive", "Archive", "archive", "e"]
      : ["inbox", "Move to inbox", "restore"],
    trash: ["trash", "Trash", "trash", "#"],
    spam: ["spam", "Report spam", "spam", "!"],
    read: isUnread
      ? ["read", "Mark read", "read", "Shift+I"]
      : ["unread", "Mark unread", "unread", "Shift+U"],
    snooze: ["clock", "Snooze", "snooze", "b"],
    label: ["label", "Label", "label", "l"],
    star: ["star", "Star", "star", "s"],
  };
  const isPossible = (/** @type {string} */ name) => {
    const change = /** @type {Json} */ (CHANGES)[buttons[name][2]];
    return !change || chosen.some((row) => !obstacleTo(change, row));
  };
  return names.filter(isPossible).map((name) => {
    const [iconName, text, action, keys] = buttons[name];
    const pressed = name === "star" ? chosen.every((row) => row.starred) : null;
    const onclick = (/** @type {Event} */ event) => ACTIONS[action](chosen, event);
    return iconButton(iconName, text, onclick, {
      key: name,
      keys,
      "aria-pressed": pressed,
      ...props,
    });
  });
}

export const ALL_ACTIONS = ["archive", "trash", "spam", "read", "snooze", "label", "star"];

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
