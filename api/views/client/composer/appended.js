// What goes below a draft's words: the signature, and the quoted mail, folded.

import { read } from "../host/host.js";
import { button, iconButton } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { errorText } from "../shared/format.js";
import { aliasOf } from "./senders.js";

/** @import { Draft } from "./draft.js" */

/** @type {WeakMap<Draft, string>} The original's text, for a draft that is not saved yet. */
const previews = new WeakMap();

/** @param {Draft} draft */
export function appendedView(draft) {
  return h(".appended", {}, signatureView(draft), quoteView(draft));
}

/** @param {Draft} draft */
function signatureView(draft) {
  const [own, wanted] = [aliasOf(draft)?.signature ?? "", draft.extras.signature];
  const text = wanted === false ? "" : wanted || !draft.id ? own : draft.signature;
  const props = { disabled: draft.status === "sending" };
  const set = (/** @type {boolean} */ isSigned) => () => {
    draft.extras.signature = isSigned;
    draft.saveSoon();
  };
  if (!text) return own && button("Add signature", set(true), { ...props, class: "quiet" });
  return h(
    ".signature",
    {},
    h("p.soft", { dir: "auto" }, `-- \n${text}`),
    iconButton("close", "Remove signature", set(false), props),
  );
}

/** @param {Draft} draft */
function quoteView(draft) {
  const messageId = draft.forwardOf ?? draft.replyTo;
  if (draft.extras.quote === false || !(draft.id ? draft.quoted : messageId)) return null;
  const toggle = async () => {
    draft.showsQuote = !draft.showsQuote;
    if (draft.id || !draft.showsQuote) return;
    const asked = read("get_message", { inboxId: draft.inboxId, messageId, stripQuoted: false });
    previews.set(draft, await asked.then(({ text }) => text, errorText));
  };
  const remove = () => {
    draft.extras.quote = false;
    draft.saveSoon();
  };
  const what = draft.forwardOf ? "the forwarded message" : "the quoted message";
  const label = `${draft.showsQuote ? "Hide" : "Show"} ${what}`;
  const text = draft.quoted || (previews.get(draft) ?? "Loading…");
  return [
    h(
      ".fold",
      {},
      iconButton("more", label, toggle, { class: "dots", "aria-expanded": draft.showsQuote }),
      draft.forwardOf && h("span.soft", {}, "Forwarded with its pictures and files"),
      draft.showsQuote && !draft.forwardOf && button("Remove quote", remove, { class: "quiet" }),
    ),
    draft.showsQuote && h("blockquote.soft", { dir: "auto" }, text),
  ];
}
