// Questions and menus. A host's sandbox has no confirm() or prompt().

import { button, icon } from "./controls.js";
import { find, h, inputOf, onEnter, redraw, withText } from "./dom.js";

const FILTER_FROM = 16;

/** @type {{id: number, label: string, draw: () => Child, answer: (value: any) => void, anchor?: DOMRect} | null} */
let current = null;
let lastId = 0;

/**
 * Resolves to what `answer` is given, or to undefined if the dialog is dismissed.
 * @template T
 * @param {string} label
 * @param {(answer: (value?: T) => void) => Child} draw
 * @param {Event} [cause] The dialog opens beside the target of this event.
 * @returns {Promise<T | undefined>}
 */
export function dialog(label, draw, cause) {
  current?.answer(undefined);
  const anchor = /** @type {Element | undefined} */ (cause?.currentTarget)?.getBoundingClientRect();
  return new Promise((resolve) => {
    const answer = (/** @type {T | undefined} */ value) => {
      document.querySelector("dialog")?.close(); // This gives the focus back.
      current = null;
      resolve(value);
      redraw();
    };
    current = { id: ++lastId, label, draw: () => draw(answer), answer, anchor };
    redraw();
  });
}

export function hasDialog() {
  return current !== null;
}

/**
 * @template T
 * @param {string} title
 * @param {Child} text
 * @param {Choice<T>[]} choices The last is the main one.
 * @returns {Promise<T | undefined>}
 */
export function askToChoose(title, text, choices) {
  return dialog(title, (answer) =>
    h(
      ".question",
      {},
      h("h2", {}, title),
      h("p", {}, text),
      h(
        ".answers",
        {},
        button(choices.length ? "Cancel" : "Close", () => answer()),
        choices.map(({ label, value }, at) => {
          const isMain = at === choices.length - 1;
          return button(label, () => answer(value), { class: isMain && "primary" });
        }),
      ),
    ),
  );
}

/**
 * @param {string} title
 * @param {Child} text
 * @param {string} label The button that agrees.
 */
export function askToConfirm(title, text, label) {
  return askToChoose(title, text, [{ label, value: true }]);
}

/**
 * @template T
 * @param {string} title
 * @param {Choice<T>[]} choices
 * @param {{cause?: Event, create?: (typed: string) => Choice<T>, footer?: (answer: (value: T) => void) => Child}} [options]
 * `create` offers what was typed as one more choice.
 * @returns {Promise<T | undefined>}
 */
export function choose(title, choices, { cause, footer, create } = {}) {
  let typed = "";
  /** @param {(value: T) => void} answer */
  const draw = (answer) => {
    const shown = choices.filter(({ label }) => label.toLowerCase().includes(typed.toLowerCase()));
    const same = shown.findIndex(({ label }) => label.toLowerCase() === typed.toLowerCase());
    if (same >= 0) shown.unshift(...shown.splice(same, 1));
    else if (create && typed) shown.push(create(typed));
    const item = (/** @type {Choice<T>} */ one) =>
      h(
        "button.choice",
        { onclick: () => answer(one.value), "aria-pressed": one.checked },
        one.icon && icon(one.icon),
        h("span.clip", {}, one.label),
        h("span.soft.clip", {}, one.hint),
        one.checked && icon("check"),
      );
    return h(
      ".menu",
      { onkeydown: moveFocus },
      h("h2", {}, title),
      (create || choices.length >= FILTER_FROM) &&
        h("input.field", {
          "aria-label": "Filter",
          placeholder: create ? "Find or create" : "Type to filter",
          oninput: withText((text) => (typed = text.trim())),
          onkeydown: onEnter(() => shown.length && answer(shown[0].value)),
        }),
      h(
        ".choices",
        {},
        shown.length
          ? shown.map(item)
          : h("p.soft", {}, create ? "Type a name." : "Nothing to choose."),
      ),
      footer?.(answer),
    );
  };
  return dialog(title, draw, cause);
}

/**
 * @param {string} title
 * @param {Choice<() => unknown>[]} choices The chosen one is called.
 * @param {Event} cause
 */
export async function actionMenu(title, choices, cause) {
  const action = await choose(title, choices, { cause });
  await action?.();
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const isTyping = inputOf(event).matches("input");
  const stepCursor = { ArrowDown: 1, ArrowUp: -1, ...(!isTyping && { j: 1, k: -1 }) }[event.key];
  if (!stepCursor || inputOf(event).type === "datetime-local") return;
  event.preventDefault();
  const stops = [...document.querySelectorAll(".menu > input, .menu .choice")];
  const next = stops.at((stops.indexOf(inputOf(event)) + stepCursor) % stops.length);
  /** @type {HTMLElement} */ (next).focus();
}

export function dialogView() {
  if (!current) return null;
  const { id, label, draw, answer, anchor } = current;
  const created = (/** @type {HTMLDialogElement} */ element) => {
    element.showModal();
    find("dialog .primary")?.focus();
    if (!anchor) return;
    const { offsetWidth: width, offsetHeight: height } = element;
    const left = anchor.left + width < innerWidth ? anchor.left : anchor.right - width;
    const top =
      anchor.bottom + height + 12 < innerHeight ? anchor.bottom + 4 : anchor.top - height - 4;
    element.style.margin = `${Math.max(8, top)}px auto auto ${Math.max(8, left)}px`;
  };
  const props = {
    key: id,
    class: anchor && "beside",
    "aria-label": label,
    created,
    oncancel: () => answer(undefined),
    onmousedown: (/** @type {MouseEvent} */ event) =>
      // The second click of a double click lands on the backdrop of the dialog that the first opened.
      inputOf(event).matches("dialog") &&
      (event.detail > 1 ? event.preventDefault() : answer(undefined)),
  };
  return h("dialog", props, draw());
}
