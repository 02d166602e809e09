// Triage's "Rules & VIPs" pane. A change to the profile is saved as it is made.

import { button, errorState, iconButton, skeleton } from "../shared/controls.js";
import { h, inputOf, onEnter, withText } from "../shared/dom.js";
import { toast } from "../shared/toast.js";
import { mailRulesView } from "./mail_rules.js";
import { addVip, editProfile, loadProfile, rules, setSenderKind } from "./profile.js";

const KINDS = { person: "A person", newsletter: "A newsletter", automated: "Automated" };
const typed = { vip: "", sender: "", kind: "person" };

export function rulesView() {
  const { profile, error } = rules;
  if (!profile)
    return error ? errorState("The rules cannot be shown", error, loadProfile) : skeleton(6);
  return h(
    ".panel",
    {},
    h(
      ".rules",
      {},
      group(
        "Rules",
        "A search, and what to do with new mail that matches it. A rule never sends mail, and never hides a VIP's.",
        mailRulesView(),
      ),
      vips(profile),
      corrections(profile),
      timingFields(profile),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {Child[]} content
 */
function group(title, text, ...content) {
  return h(
    "section",
    {},
    h("header", {}, h("h2", {}, title), h("p.soft", {}, text)),
    h(".settings", {}, content),
  );
}

/**
 * @param {"vip" | "sender"} name
 * @param {string} label
 * @param {(text: string) => Promise<boolean>} save
 * @param {Child} [between]
 */
function addField(name, label, save, between) {
  const add = async () => {
    const text = typed[name].trim();
    typed[name] = "";
    if (text && !(await save(text))) typed[name] ||= text;
  };
  const field = h("input.field", {
    "aria-label": label,
    placeholder: "Address or @domain",
    autocapitalize: "off",
    value: typed[name],
    oninput: withText((text) => (typed[name] = text)),
    onkeydown: onEnter(add),
  });
  return h(".setting.adder", {}, field, between, button("Add", add, { "aria-label": label }));
}

/** @param {Profile} profile */
function vips(profile) {
  const remove = (/** @type {string} */ vip) =>
    editProfile((now) => ({ vips: now.vips.filter((one) => one !== vip) }));
  const chips = profile.vips.map((vip) =>
    h(
      "li.chip",
      { key: vip },
      h("span.clip", {}, vip),
      iconButton("close", `Remove ${vip}`, () => remove(vip)),
    ),
  );
  return group(
    "VIPs",
    "Their mail always needs you, and is not archived without asking.",
    chips.length > 0 && h("ul.chips", {}, chips),
    addField("vip", "Add a VIP", addVip),
  );
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(kind: string) => unknown} change
 */
function kindField(label, value, change) {
  const options = Object.entries(KINDS).map(([kind, name]) => h("option", { value: kind }, name));

  return h("select.field", { "aria-label": label, value, onchange: withText(change) }, options);
}

/** @param {Profile} profile */
function corrections({ senderKinds }) {
  const lines = Object.entries(senderKinds).map(([sender, kind]) =>
    h(
      ".setting",
      { key: sender },
      h("span.clip.gap", {}, sender),
      kindField(`Kind of ${sender}`, kind, (chosen) => setSenderKind(sender, chosen)),
      iconButton("close", `Remove the correction for ${sender}`, () => setSenderKind(sender, null)),
    ),
  );
  const kind = kindField("Kind of the sender", typed.kind, (chosen) => (typed.kind = chosen));
  return group(
    "Sender corrections",
    "Where Mailpane sorts a sender wrongly, say what it is.",
    lines,
    addField("sender", "Add a correction", (sender) => setSenderKind(sender, typed.kind), kind),
  );
}

/**
 * A redraw never overwrites the field. It is saved on change, and reset if saving fails.
 * @param {string} label
 * @param {string | number} stored
 * @param {(text: string) => Json} change
 * @param {Json} [props]
 */
function setting(label, stored, change, props) {
  const onchange = async (/** @type {Event} */ event) => {
    const field = inputOf(event);
    if (!field.reportValidity()) return;
    if (await editProfile(() => change(field.value))) toast("Saved");
    else field.value = String(stored);
  };
  const created = (/** @type {HTMLInputElement} */ field) => (field.value = String(stored));
  return h(
    "label.setting",
    {},
    h("span.gap", {}, label),
    h("input.field", { created, onchange, ...props }),
  );
}

/** @param {Profile} profile */
function timingFields({ attentionDays, waitingDays }) {
  const days = (/** @type {number} */ max) => ({ type: "number", min: 0, max, required: true });
  return group(
    "Timing",
    "When mail stops needing you, and when an answer is late.",
    setting(
      "Days that unread automated mail needs you (0: always)",
      attentionDays,
      (text) => ({ attentionDays: +text }),
      days(90),
    ),
    setting(
      "Days until sent mail is waiting",
      waitingDays,
      (text) => ({ waitingDays: +text }),
      days(30),
    ),
  );
}
