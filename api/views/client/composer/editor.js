// The field for a draft's words, with bold, italics, lists and links.

import { button, iconButton } from "../shared/controls.js";
import { dialog } from "../shared/dialogs.js";
import { find, h, inputOf, onEnter, withText } from "../shared/dom.js";
import { safeNodes } from "./rich_text.js";

/** @import { Draft } from "./draft.js" */

/** @type {WeakMap<Element, string>} The words that each editor shows. */
const shown = new WeakMap();

const STYLES = [
  { name: "bold", label: "Bold", command: "bold", key: "b" },
  { name: "italic", label: "Italic", command: "italic", key: "i" },
  { name: "bullets", label: "Bulleted list", command: "insertUnorderedList" },
  { name: "numbers", label: "Numbered list", command: "insertOrderedList" },
];

/** @param {Draft} draft */
export function editorView(draft) {
  const editor = editorOf(draft);
  if (editor) show(editor, draft.fields.body);
  const oninput = (/** @type {Event} */ event) => {
    const field = inputOf(event);
    const html = /^(<br>|<div><br><\/div>)$/.test(field.innerHTML) ? "" : field.innerHTML;
    shown.set(field, html);
    draft.edit("body", html);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || event.shiftKey) return;
    const style = STYLES.find(({ key }) => key === event.key);
    if (!style && event.key !== "k") return;
    event.preventDefault();
    return style ? apply(draft, style.command) : addLink(draft);
  };
  // Pasted HTML would bring styles and pictures that the mail does not get.
  const onpaste = (/** @type {ClipboardEvent} */ event) => {
    event.preventDefault();
    const text = event.clipboardData?.getData("text/plain");
    if (text) apply(draft, "insertText", text);
  };
  return h(".editor", {
    class: !draft.fields.body && "blank",
    name: "body",
    role: "textbox",
    "aria-label": "Message",
    "aria-multiline": true,
    contenteditable: String(draft.status !== "sending"),
    dir: "auto",
    tabindex: 0,
    created: (/** @type {HTMLElement} */ element) => show(element, draft.fields.body),
    oninput,
    onkeydown,
    onpaste,
    // These redraw the buttons, which show the style at the caret.
    onkeyup() {},
    onmouseup() {},
  });
}

/** @param {Draft} draft */
export function formatButtons(draft) {
  const hasFocus = document.activeElement === editorOf(draft);
  const props = {
    disabled: draft.status === "sending",
    // The selection stays in the editor.
    onmousedown: (/** @type {Event} */ event) => event.preventDefault(),
  };
  return h(
    ".formats",
    { role: "group", "aria-label": "Formatting" },
    STYLES.map(({ name, label, command, key }) =>
      iconButton(name, label, () => apply(draft, command), {
        ...props,
        keys: key && `Ctrl+${key.toUpperCase()}`,
        "aria-pressed": hasFocus && document.queryCommandState(command),
      }),
    ),
    iconButton("link", "Link", () => addLink(draft), { ...props, keys: "Ctrl+K" }),
  );
}

/** @param {Draft} draft */
function editorOf(draft) {
  return find(`#${draft.key} .editor`);
}

/**
 * execCommand is the one way to edit that the browser's own undo knows of.
 * @param {Draft} draft
 * @param {string} command
 * @param {string} [value]
 */
function apply(draft, command, value) {
  editorOf(draft)?.focus();
  document.execCommand(command, false, value);
}

/** @param {Draft} draft */
async function addLink(draft) {
  editorOf(draft)?.focus();
  const selection = getSelection();
  if (!selection?.rangeCount) return;
  const range = selection.getRangeAt(0).cloneRange();
  const link = range.startContainer.parentElement?.closest("a");
  if (link) range.selectNodeContents(link);
  const url = await askForUrl(link?.getAttribute("href") ?? "");
  if (url === undefined) return;
  editorOf(draft)?.focus();
  selection.setBaseAndExtent(
    range.startContainer,
    range.startOffset,
    range.endContainer,
    range.endOffset,
  );
  if (!url || !range.collapsed) return apply(draft, url ? "createLink" : "unlink", url);
  const textContent = url.replace(/^mailto:/, "");
  const made = Object.assign(document.createElement("a"), { href: url, textContent });
  apply(draft, "insertHTML", made.outerHTML);
}

/**
 * Resolves to "" to remove the link.
 * @param {string} current
 * @returns {Promise<string | undefined>}
 */
function askForUrl(current) {
  let [typed, isRefused] = [current, false];
  return dialog("Link", (answer) => {
    const accept = () => (urlOf(typed) ? answer(urlOf(typed)) : (isRefused = true));
    return h(
      ".question",
      {},
      h("h2", {}, "Link to"),
      h("input.field.url", {
        "aria-label": "Web or email address",
        placeholder: "example.org/page",
        inputmode: "url",
        value: typed,
        created: (/** @type {HTMLElement} */ field) => setTimeout(() => field.focus()),
        oninput: withText((text) => (typed = text)),
        onkeydown: onEnter(accept),
      }),
      isRefused && h("p", { role: "alert" }, "That is not a web or email address."),
      h(
        ".answers",
        {},
        button("Cancel", () => answer()),
        current && button("Remove link", () => answer("")),
        button("Apply", accept, { class: "apply" }),
      ),
    );
  });
}

/** @param {string} typed */
function urlOf(typed) {
  const text = typed.trim();
  if (/^(https?:\/\/|mailto:|tel:)\S+$/i.test(text)) return text;
  if (/^[^\s@/:]+@[^\s@/]+\.[^\s@/]+$/.test(text)) return `mailto:${text}`;
  return /^[^\s/:]+\.[^\s/:]+(:\d+)?(\/\S*)?$/.test(text) ? `https://${text}` : "";
}

/**
 * Puts in words that were not typed here, and keeps the caret by the words that it was next to.
 * @param {HTMLElement} editor
 * @param {string} html
 */
function show(editor, html) {
  if (shown.get(editor) === html) return;
  shown.set(editor, html);
  const [selection, before] = [getSelection(), editor.textContent ?? ""];
  const lead = new Range();
  const hasCaret = selection?.focusNode && editor.contains(selection.focusNode);
  if (hasCaret && selection.focusNode) {
    lead.setStart(editor, 0);
    lead.setEnd(selection.focusNode, selection.focusOffset);
  }
  const typed = lead.toString();
  editor.replaceChildren(...safeNodes(html));
  if (!hasCaret) return;
  const after = editor.textContent ?? "";
  let left = typed.length + (after.startsWith(typed) ? 0 : after.length - before.length);
  const texts = document.createTreeWalker(editor, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { length } = /** @type {Text} */ (texts.currentNode);
    if (left <= length) return selection.collapse(texts.currentNode, Math.max(0, left));
    left -= length;
  }
}
