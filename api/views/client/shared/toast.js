// The message at the bottom of the screen that reports an action, and the actions that z undoes.

import { iconButton } from "./controls.js";
import { h, redraw } from "./dom.js";
import { errorText } from "./format.js";

const SHOWN_MS = 9000;

/** @typedef {{text: string, undo?: () => unknown, tone?: "working" | "failed"}} Toast */

/** @type {Toast | null} */
let shown = null;
let timer = 0;
/** @type {Toast[]} What was reported since the last thing that cannot be undone. */
let undoable = [];

/**
 * Reports what has happened. Without `undo`, z must not reach past it to an older action.
 * @param {string} text
 * @param {() => unknown} [undo]
 */
export function toast(text, undo) {
  report({ text, undo });
}

/**
 * @param {string} what
 * @param {unknown} error
 */
export function showError(what, error) {
  report({ text: `${what} ${errorText(error)}`, tone: "failed" });
}

/**
 * Says that something is under way, and how it ended once that is known.
 * @param {string} text
 * @param {() => unknown} [undo] It may be called before the end.
 */
export function progressToast(text, undo) {
  /** @type {Toast} */
  const mine = { text, undo, tone: "working" };
  if (undo) undoable.push(mine);
  show(mine);
  const withdraw = () => {
    if (undo) undoable = undoable.slice(undoable.indexOf(mine) + 1);
    mine.undo = undefined;
  };
  return {
    /** @param {string} outcome With none, the toast just goes. */
    done(outcome = "") {
      Object.assign(mine, { text: outcome, tone: undefined });
      if (shown === mine) show(outcome ? mine : null);
    },
    /** @param {string} outcome It has ended in a way that cannot be undone. */
    final(outcome) {
      withdraw();
      this.done(outcome);
    },
    /** It was refused later, and a banner says so. */
    retract() {
      withdraw();
      if (shown === mine) show(null);
    },
    /** @param {string} why */
    unchanged(why) {
      withdraw();
      show({ text: why });
    },
    /** @type {typeof showError} */
    failed(what, error) {
      withdraw();
      show({ text: `${what} ${errorText(error)}`, tone: "failed" });
    },
  };
}

export function undoLast() {
  const last = undoable.pop();
  if (!last) return show({ text: "There is nothing to undo." });
  show(null);
  return last.undo?.();
}

/** @param {Toast} next */
function report(next) {
  undoable = next.undo ? [...undoable, next] : [];
  show(next);
}

/** @param {Toast | null} next */
function show(next) {
  shown = next;
  clearTimeout(timer);
  if (next && !next.tone) timer = setTimeout(() => show(null), SHOWN_MS);
  redraw();
}

export function toastView() {
  const hold = () => clearTimeout(timer);
  const props = { onmouseenter: hold, onmouseleave: () => show(shown) };
  return h(
    ".toasts",
    { role: "status" },
    shown &&
      h(
        ".toast",
        { class: shown.tone, ...props },
        h("span", {}, shown.text),
        shown.undo && h("button.undo", { onclick: undoLast, title: "Undo (z)" }, "Undo"),
        iconButton("close", "Dismiss", () => show(null)),
      ),
  );
}
