// The message at the bottom of the screen that reports an action and offers to undo it.

import { iconButton } from "./controls.js";
import { h, redraw } from "./dom.js";
import { errorText } from "./format.js";

const SHOWN_MS = 9000;

/** @type {{text: string, undo?: () => unknown, isError?: boolean} | null} */
let shown = null;
let timer = 0;

/**
 * @param {string} text
 * @param {() => unknown} [undo]
 */
export function toast(text, undo) {
  show({ text, undo });
}

/**
 * @param {string} what
 * @param {unknown} error
 */
export function showError(what, error) {
  show({ text: `${what} ${errorText(error)}`, isError: true });
}

/** @param {typeof shown} next */
function show(next) {
  shown = next;
  clearTimeout(timer);
  if (next && !next.isError) timer = setTimeout(() => show(null), SHOWN_MS);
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
        { key: shown.text, class: shown.isError && "failed", ...props },
        h("span", {}, shown.text),
        shown.undo && h("button.undo", { onclick: shown.undo, title: "Undo (z)" }, "Undo"),
        iconButton("close", "Dismiss", () => show(null)),
      ),
  );
}
