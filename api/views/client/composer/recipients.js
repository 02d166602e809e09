// To, Cc and Bcc, with people suggested from the user's mail.

import { read } from "../host/host.js";
import { avatar, button } from "../shared/controls.js";
import { h, withText } from "../shared/dom.js";
import { addressOf, entriesNotIn, entriesOf, entryFor } from "./addresses.js";

/** @import { Draft } from "./draft.js" */

const LABELS = { to: "To", cc: "Cc", bcc: "Bcc" };
const PAUSE_MS = 80;

/** @type {{id: string, typed: string, people: Person[], at: number} | null} */
let offer = null;
let timer = 0;
/** @type {WeakSet<Draft>} */
const asked = new WeakSet();

/**
 * @param {Draft} draft
 * @param {"to" | "cc" | "bcc"} name
 * @param {Child} [extra]
 */
export function recipientLine(draft, name, extra) {
  const [id, typed] = [`${draft.key}-${name}`, draft.fields[name]];
  const shown = offer?.id === id && offer.people.length ? offer : null;
  const take = (/** @type {Person} */ person) => {
    const earlier = entriesOf(typed).slice(0, -1);
    draft.edit(name, `${[...earlier, entryFor(person)].join(", ")}, `);
    offer = null;
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const { key, shiftKey } = event;
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    // The field has several lines only so that every recipient can be seen.
    if (key === "Enter") event.preventDefault();
    if (!shown) return;
    const step = { ArrowDown: 1, ArrowUp: shown.people.length - 1 }[key];
    // An offer for earlier keystrokes may not fit what has been typed since.
    const chosen = shown.typed === typed && shown.people[shown.at];
    if (step !== undefined) shown.at = (shown.at + step) % shown.people.length;
    else if (key === "Escape") offer = null;
    else if (chosen && !shiftKey && ["Enter", "Tab"].includes(key)) take(chosen);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const option = (/** @type {Person} */ person, /** @type {number} */ at) => {
    const onmousedown = (/** @type {Event} */ event) => (event.preventDefault(), take(person));
    return h(
      "li",
      { id: `${id}-${at}`, role: "option", "aria-selected": at === shown?.at, onmousedown },
      avatar(person),
      h("span.clip", { dir: "auto" }, person.name),
      h("span.soft.clip", {}, person.address),
    );
  };
  return h(
    ".line",
    { key: name },
    h("label", { for: id }, LABELS[name]),
    h("textarea", {
      id,
      // Only for a browser that cannot size a field by its content.
      rows: Math.ceil(typed.length / 50) || 1,
      name,
      value: typed,
      readonly: draft.status === "sending",
      role: "combobox",
      "aria-expanded": !!shown,
      "aria-controls": shown && `${id}-people`,
      "aria-activedescendant": shown && shown.at >= 0 ? `${id}-${shown.at}` : null,
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      inputmode: "email",
      oninput: withText((text) => (draft.edit(name, text), suggest(id, text))),
      onblur: () => (offer = null),
      onkeydown,
    }),
    extra,
    shown &&
      h(
        "ul.suggestions",
        { id: `${id}-people`, role: "listbox", "aria-label": "Suggestions" },
        shown.people.map(option),
      ),
  );
}

/**
 * The switch between a reply and a reply to all. It leaves alone the people that were added.
 * @param {Draft} draft
 */
export function replySwitch(draft) {
  const { replyTo: messageId, inboxId, fields, replies } = draft;
  if (messageId && !replies && !asked.has(draft)) {
    asked.add(draft);
    read("gmail_composer_replies", { inboxId, messageId }).then(
      (found) => (draft.replies = found),
      () => {},
    );
  }
  const others = replies ? othersIn(replies) : "";
  if (!others) return null;
  const isToAll = !entriesNotIn(others, `${fields.to},${fields.cc}`).length;
  return button(isToAll ? "Reply to one" : "Reply to all", () => address(draft, !isToAll), {
    class: "quiet",
    disabled: draft.status === "sending",
  });
}

/** The people that only a reply to all goes to. @param {Replies} replies */
export function othersIn({ reply, replyAll }) {
  return entriesNotIn(`${replyAll.to},${replyAll.cc}`, reply.to).join();
}

/**
 * @param {Draft} draft
 * @param {boolean} toAll
 */
export function address(draft, toAll) {
  const { replies } = draft;
  if (!replies) return;
  const { reply, replyAll } = replies;
  const wanted = toAll ? replyAll : reply;
  for (const name of /** @type {const} */ (["to", "cc"])) {
    const added = entriesNotIn(draft.fields[name], [reply.to, replyAll.to, replyAll.cc].join());
    draft.edit(name, [wanted[name], ...added].filter(Boolean).join(", "));
  }
  draft.warning = wanted.warning;
  draft.showsCopies ||= Boolean(wanted.cc);
}

/**
 * @param {string} id
 * @param {string} typed
 */
function suggest(id, typed) {
  clearTimeout(timer);
  const text = /[,;>]\s*$/.test(typed) ? "" : (entriesOf(typed).at(-1) ?? "");
  if (!text || text.length > 100) return void (offer = null);
  timer = setTimeout(async () => {
    /** @type {{people: Person[]}} */
    const found = await read("gmail_composer_suggest", { text }).catch(() => ({ people: [] }));
    const field = /** @type {HTMLInputElement} */ (document.activeElement);
    if (field.id !== id || field.value !== typed) return;
    const taken = entriesOf(typed).map(addressOf);
    const people = found.people.filter((one) => !taken.includes(one.address));
    // An address that is typed in full must not be swapped for a longer one by Tab.
    offer = { id, typed, people, at: /@.+\../.test(text) ? -1 : 0 };
  }, PAUSE_MS);
}
