// The addresses that the user can write from, and the line that chooses one.

import { read } from "../host/host.js";
import { h, withText } from "../shared/dom.js";
import { nameAndAddress } from "../shared/format.js";

/** @import { Draft } from "./draft.js" */

/** @type {Alias[]} */
let aliases = [];
/** @type {WeakSet<Draft>} Each draft asks once, so a new alias or inbox needs no reload. */
const asked = new WeakSet();

/** The alias that the draft is from, once that is known. @param {Draft} draft */
export function aliasOf({ fields, inboxId, chosenInboxId }) {
  const own = aliases.filter((one) => one.inboxId === (chosenInboxId || inboxId));
  return own.find((one) => (fields.from ? one.address === fields.from : one.isDefault));
}

/**
 * @param {Draft} draft
 * @param {Child} extra
 */
export function senderLine(draft, extra) {
  if (!asked.has(draft)) {
    asked.add(draft);
    read("gmail_composer_senders").then(
      ({ senders }) => (aliases = senders),
      () => setTimeout(() => asked.delete(draft), 5000),
    );
  }
  // A reply or a forward belongs to its thread's inbox.
  const isBound = draft.replyTo || draft.forwardOf || draft.quoted;
  const choices = aliases.filter((one) => !isBound || one.inboxId === draft.inboxId);
  const [alias, id] = [aliasOf(draft), `${draft.key}-from`];
  if (choices.length < 2) {
    const shown = alias ? nameAndAddress(alias) : draft.fields.from;
    return h(".line", { key: "from" }, h("span", {}, "From"), h("p.clip.gap", {}, shown), extra);
  }
  const onchange = withText((at) => {
    const { inboxId, address } = choices[Number(at)];
    draft.chosenInboxId = inboxId;
    if (!draft.id && !draft.isDirty) draft.saved.from = address;
    if (!draft.id && !draft.request) draft.inboxId = inboxId;
    draft.edit("from", address);
  });
  const value = String(alias ? choices.indexOf(alias) : -1);
  return h(
    ".line",
    { key: "from" },
    h("label", { for: id }, "From"),
    h(
      "select",
      { id, value, onchange, disabled: draft.status === "sending" },
      !alias && h("option", { key: "other", value, disabled: true }, draft.fields.from),
      choices.map((one, at) => h("option", { value: String(at) }, nameAndAddress(one))),
    ),
    extra,
  );
}
