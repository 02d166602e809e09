// The keyboard, as in Gmail. The help is drawn from the same table.

import { undoLast } from "./changes.js";
import { ACTIONS, selectAll, step, targets, toggleSelected } from "./commands.js";
import { iconButton } from "./controls.js";
import { dialog, hasDialog } from "./dialogs.js";
import { focusOn, h, redraw } from "./dom.js";
import { cursorRow, list } from "./listing.js";
import { showsMail, visit } from "./moving.js";
import { FILTERS } from "./places.js";
import { closeThread, forward, openThread, reader, reply } from "./reading.js";
import { compose } from "./writing.js";

const SEQUENCE_WITHIN = 1500;

/** @type {(keys: string, name: string, run: () => unknown) => Command} */
const command = (keys, name, run) => ({ keys: keys.split("|"), name, run });
/** @param {string} action */
const acting = (action) => () => showsMail() && targets().length && ACTIONS[action](targets());
/** @param {(row: Row) => unknown} work */
const atCursor = (work) => () => {
  const row = cursorRow();
  return showsMail() && row && work(row);
};
/** What is typed while a reply's thread loads is meant for the reply, and is no command. */
let isAnswering = false;
/** @param {() => unknown} answer */
const answering = (answer) => async () => {
  if (!reader.open) atCursor(openThread)();
  isAnswering = !reader.open?.thread;
  if (isAnswering) await reader.open?.loading;
  isAnswering = false;
  answer();
};
/** @param {number} by */
const turning = (by) => () => {
  const at = FILTERS.findIndex(({ tab }) => tab === list.where.tab);
  return visit({ tab: FILTERS.at((at + by) % FILTERS.length)?.tab });
};

/** @type {Record<string, Command[]>} */
const GROUPS = {
  Move: [
    command(
      "j|ArrowDown",
      "Next thread",
      atCursor(() => step(1)),
    ),
    command(
      "k|ArrowUp",
      "Previous thread",
      atCursor(() => step(-1)),
    ),
    command("o|Enter", "Open", atCursor(openThread)),
    command("u|Escape", "Back to the list", () =>
      list.selected.size ? selectAll(false) : closeThread(),
    ),
    command(
      "/",
      "Search",
      () => (matchMedia("(width < 1000px)").matches && closeThread(), focusOn(".search input")),
    ),
    command("]", "Next filter", turning(1)),
    command("[", "Previous filter", turning(-1)),
    command("g i", "Go to Needs you", () => visit({ tab: "needs" })),
    command("g a", "Go to All", () => visit({ tab: "all" })),
    command("g s", "Go to Starred", () => visit({ tab: "search", query: "is:starred" })),
    command("g t", "Go to Sent", () => visit({ tab: "search", query: "in:sent" })),
    command("g d", "Go to Drafts", () => visit({ tab: "drafts" })),
  ],
  Act: [
    command("x", "Select", atCursor(toggleSelected)),
    command("* a", "Select all", () => selectAll(true)),
    command("* n", "Select none", () => selectAll(false)),
    command("e", "Archive", acting("archive")),
    command("#", "Trash", acting("trash")),
    command("!", "Report spam", acting("spam")),
    command("s", "Star", acting("star")),
    command("b", "Snooze", acting("snooze")),
    command("l", "Label", acting("label")),
    command("I", "Mark read", acting("read")),
    command("U", "Mark unread", acting("unread")),
    command("z", "Undo", undoLast),
  ],
  Write: [
    command("c", "Compose", () => compose()),
    command(
      "r",
      "Reply",
      answering(() => reply("reply")),
    ),
    command(
      "a",
      "Reply all",
      answering(() => reply("replyAll")),
    ),
    command(
      "f",
      "Forward",
      answering(() => forward()),
    ),
    command("Ctrl Enter", "Send", () => reader.open?.draft?.send()),
    command("?", "Show these keys", showKeys),
  ],
};

export function listenToKeys() {
  let [prefix, prefixedAt] = ["", 0];
  addEventListener("keydown", (event) => {
    const target = event.target instanceof Element ? event.target : document.body;
    const isTyping = target.closest("input:not([type=checkbox]), textarea, select, .composer");
    if (isTyping || isAnswering || hasDialog() || event.key === "Shift") return;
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
    const lead = isChord ? "Ctrl " : event.timeStamp - prefixedAt < SEQUENCE_WITHIN ? prefix : "";
    [prefix, prefixedAt] = [!lead && ["g", "*"].includes(key) ? `${key} ` : "", event.timeStamp];
    const found = Object.values(GROUPS)
      .flat()
      .find(({ keys }) => keys.includes(lead + key));
    // A key held down may walk the list, but must not empty it.
    if (!found || (event.repeat && !GROUPS.Move.includes(found))) return;
    event.preventDefault();
    Promise.resolve(found.run()).finally(redraw);
    redraw();
  });
}

export function showKeys() {
  const caps = (/** @type {string} */ keys) =>
    keys
      .replace(/^[A-Z]$/, "Shift $&")
      .split(" ")
      .map((key) => h("kbd", {}, key));
  const group = (/** @type {[string, Command[]]} */ [title, commands]) =>
    h(
      "section",
      {},
      h("h3", {}, title),
      h(
        "ul",
        {},
        commands.map(({ keys, name }) => h("li", {}, h("span.gap", {}, name), caps(keys[0]))),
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
