// Keyboard shortcuts, which follow Gmail's. The help dialog is drawn from the same table.

import { compose } from "../composer/floating.js";
import { startForward, startReply } from "../composer/replies.js";
import { send } from "../composer/send.js";
import { ACTIONS, selectAll, stepCursor, targets, toggleSelected } from "../list/actions.js";
import { FILTERS } from "../list/named_lists.js";
import { showRow } from "../list/row.js";
import { cursorRow, list } from "../list/state.js";
import { closeThread, openThread, reader } from "../reader/state.js";
import { iconButton } from "../shared/controls.js";
import { dialog, hasDialog } from "../shared/dialogs.js";
import { focusOn, h, redraw } from "../shared/dom.js";
import { undoLast } from "../shared/toast.js";
import { navigate, showsMail } from "./router.js";

const SEQUENCE_MS = 1500;

/** @type {(keys: string, name: string, run: () => unknown) => Shortcut} */
const shortcut = (keys, name, run) => ({ keys: keys.split("|"), name, run });
/** @param {string} action */
const onTargets = (action) => () => showsMail() && targets().length && ACTIONS[action](targets());
/** @param {(row: Row) => unknown} work */
const atCursor = (work) => () => {
  const row = cursorRow();
  return showsMail() && row && work(row);
};
/** Keys typed while a reply's thread loads are meant for the reply, so they run no shortcut. */
let isLoadingReply = false;
/** @param {() => unknown} answer */
const withOpenThread = (answer) => async () => {
  if (!reader.open) atCursor(openThread)();
  isLoadingReply = !reader.open?.thread;
  if (isLoadingReply) await reader.open?.loading;
  isLoadingReply = false;
  answer();
};
/** @param {number} by */
const stepFilter = (by) => () => {
  const at = FILTERS.findIndex(({ tab }) => tab === list.params.tab);
  return navigate({ tab: FILTERS.at((at + by) % FILTERS.length)?.tab });
};

/** @type {Record<string, Shortcut[]>} */
const GROUPS = {
  Move: [
    shortcut(
      "j|ArrowDown",
      "Next thread",
      atCursor(() => stepCursor(1)),
    ),
    shortcut(
      "k|ArrowUp",
      "Previous thread",
      atCursor(() => stepCursor(-1)),
    ),
    shortcut("o|Enter", "Open", atCursor(showRow)),
    shortcut("u|Escape", "Back to the list", () =>
      list.selected.size ? selectAll(false) : closeThread(),
    ),
    shortcut(
      "/",
      "Search",
      () => (matchMedia("(width < 1000px)").matches && closeThread(), focusOn(".search input")),
    ),
    shortcut("]", "Next filter", stepFilter(1)),
    shortcut("[", "Previous filter", stepFilter(-1)),
    shortcut("g b", "Go to the brief", () => navigate({ tab: "brief" })),
    shortcut("g i", "Go to Needs you", () => navigate({ tab: "needs" })),
    shortcut("g a", "Go to All", () => navigate({ tab: "all" })),
    shortcut("g s", "Go to Starred", () => navigate({ tab: "search", query: "is:starred" })),
    shortcut("g t", "Go to Sent", () => navigate({ tab: "search", query: "in:sent" })),
    shortcut("g d", "Go to Drafts", () => navigate({ tab: "drafts" })),
  ],
  Act: [
    shortcut("x", "Select", atCursor(toggleSelected)),
    shortcut("* a", "Select all", () => selectAll(true)),
    shortcut("* n", "Select none", () => selectAll(false)),
    shortcut("d", "Done", onTargets("done")),
    shortcut("e", "Archive", onTargets("archive")),
    shortcut("#", "Trash", onTargets("trash")),
    shortcut("!", "Report spam", onTargets("spam")),
    shortcut("s", "Star", onTargets("star")),
    shortcut("b", "Snooze", onTargets("snooze")),
    shortcut("w", "Follow up", onTargets("followUp")),
    shortcut("l", "Label", onTargets("label")),
    shortcut("I", "Mark read", onTargets("read")),
    shortcut("U", "Mark unread", onTargets("unread")),
    shortcut("z", "Undo", undoLast),
  ],
  Write: [
    shortcut("c", "Compose", () => compose()),
    shortcut(
      "r",
      "Reply",
      withOpenThread(() => startReply(reader.open, "reply")),
    ),
    shortcut(
      "a",
      "Reply all",
      withOpenThread(() => startReply(reader.open, "replyAll")),
    ),
    shortcut(
      "f",
      "Forward",
      withOpenThread(() => startForward(reader.open)),
    ),
    shortcut("Ctrl Enter", "Send", () => reader.open?.draft && send(reader.open.draft)),
    shortcut("?", "Show these keys", showShortcuts),
  ],
};

export function listenForShortcuts() {
  let [prefix, prefixedAt] = ["", 0];
  addEventListener("keydown", (event) => {
    const target = event.target instanceof Element ? event.target : document.body;
    const isTyping = target.closest("input:not([type=checkbox]), textarea, select, .composer");
    if (isTyping || isLoadingReply || hasDialog() || event.key === "Shift") return;
    // AltGr, which types # and [ on many keyboards, is reported as Ctrl with Alt.
    const isChord = event.metaKey || (event.ctrlKey && !event.altKey);
    const scrolls = event.key.startsWith("Arrow") && (reader.open || !showsMail());
    const presses = event.key === "Enter" && !isChord && target.matches("button, a");
    if (scrolls || presses) return;
    // Caps Lock must not change what a letter does.
    const key =
      /^[a-z]$/i.test(event.key) && event.isTrusted
        ? event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]()
        : event.key;
    const before = isChord ? "Ctrl " : event.timeStamp - prefixedAt < SEQUENCE_MS ? prefix : "";
    [prefix, prefixedAt] = [!before && ["g", "*"].includes(key) ? `${key} ` : "", event.timeStamp];
    const found = Object.values(GROUPS)
      .flat()
      .find(({ keys }) => keys.includes(before + key));
    // A key that is held down may move the cursor, but must not archive thread after thread.
    if (!found || (event.repeat && !GROUPS.Move.includes(found))) return;
    event.preventDefault();
    Promise.resolve(found.run()).finally(redraw);
    redraw();
  });
}

export function showShortcuts() {
  const keyCaps = (/** @type {string} */ keys) =>
    keys
      .replace(/^[A-Z]$/, "Shift $&")
      .split(" ")
      .map((key) => h("kbd", {}, key));
  const group = (/** @type {[string, Shortcut[]]} */ [title, shortcuts]) =>
    h(
      "section",
      {},
      h("h3", {}, title),
      h(
        "ul",
        {},
        shortcuts.map(({ keys, name }) => h("li", {}, h("span.gap", {}, name), keyCaps(keys[0]))),
      ),
    );
  return dialog("Keyboard shortcuts", (answer) =>
    h(
      ".keys",
      {},
      h(
        "header",
        {},
        h("h2", {}, "Keyboard shortcuts"),
        iconButton("close", "Close", () => answer()),
      ),
      h(".groups", {}, Object.entries(GROUPS).map(group)),
    ),
  );
}
