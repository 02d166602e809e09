// Drawing the open thread.

import { replyView } from "../composer/replies.js";
import { ACTIONS, actionBar, cancelReminder, stepCursor } from "../list/actions.js";
import { button, errorState, icon, iconButton, notice, skeleton } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { longTime, pluralize, subjectText } from "../shared/format.js";
import { messageView } from "./message.js";
import { closeThread, loadThread, openRow } from "./state.js";

/** @import { OpenThread } from "./state.js" */

const FOLD_FROM = 3;

/** @param {OpenThread} open */
export function readerView(open) {
  const [row, { thread, error }] = [openRow(), open];
  const subject = thread?.subject ?? row?.subject;
  return h(
    "section.reader",
    { "aria-label": "Thread" },
    h(
      ".bar",
      {},
      iconButton("back", "Back to the list", closeThread, { keys: "u" }),
      h("span.rule"),
      row && actionBar([row]),
      h("span.gap"),
      iconButton("up", "Previous thread", () => stepCursor(-1), {
        keys: "k",
        class: "wide-only",
        "data-repeats": true,
      }),
      iconButton("down", "Next thread", () => stepCursor(1), {
        keys: "j",
        class: "wide-only",
        "data-repeats": true,
      }),
    ),
    h(
      ".pages",
      { key: open.ref.threadId, tabindex: 0, role: "group", "aria-label": "Messages" },
      h(
        ".sheet",
        {},
        h(
          ".title",
          {},
          h("h2", { dir: "auto" }, subject !== undefined && subjectText(subject)),
          row?.labels.map(({ name }) => h("span.mark", {}, name)),
        ),
        row && standing(row),
        thread?.warnings.map((text) => notice("warn", text)),
        error && errorState("This thread cannot be shown", error, () => loadThread(open)),
        thread ? [messages(open, thread), replyView(open)] : !error && skeleton(3),
      ),
    ),
  );
}

/**
 * What the thread is waiting for, and the way to change one's mind.
 * @param {Row} row
 */
function standing(row) {
  /** @type {(sign: string, text: string, label: string, undo: () => unknown) => Tag} */
  const line = (sign, text, label, undo) =>
    h(
      ".standing",
      { key: sign },
      icon(sign),
      h("span.gap", {}, text),
      button(label, undo, { class: "quiet" }),
    );
  const [{ reminder }, cancel] = [row, () => cancelReminder(row)];
  return [
    reminder?.kind === "snooze" &&
      line("clock", `Snoozed until ${longTime(reminder.at)}`, "Unsnooze", cancel),
    reminder?.kind === "follow_up" &&
      line("flag", `Comes back ${longTime(reminder.at)}, unless someone answers`, "Cancel", cancel),
    row.done &&
      line("check", "Done. It stays off your brief until someone writes.", "Reopen", () =>
        ACTIONS.done([row]),
      ),
  ];
}

/**
 * A long run of read messages after the first is one line, until it is asked for.
 * @param {OpenThread} open
 * @param {Thread} thread
 */
function messages(open, { messages: all }) {
  const end = all.findIndex((one, at) => at > 0 && (one.isOpen || one.unread)) - 1;
  if (open.showsAll || end - 1 < FOLD_FROM) return all.map(messageView);
  const more = button(pluralize(end - 1, "earlier message"), () => (open.showsAll = true));
  return [messageView(all[0]), h(".earlier", {}, more), all.slice(end).map(messageView)];
}
