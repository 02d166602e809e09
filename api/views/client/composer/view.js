// Drawing a draft: on its own, under a thread, or over the inbox.

import { button, fileLabel, icon, iconButton, notice } from "../shared/controls.js";
import { askToConfirm } from "../shared/dialogs.js";
import { afterDrawing, find, focusOn, h, inputOf, withText } from "../shared/dom.js";
import { download } from "../shared/links.js";
import { chooseTime } from "../shared/time_picker.js";
import { appendedView } from "./appended.js";
import { editorView, formatButtons } from "./editor.js";
import { recipientLine, replySwitch } from "./recipients.js";
import { textOf } from "./rich_text.js";
import { send } from "./send.js";
import { senderLine } from "./senders.js";
import { statusView } from "./status.js";

/** @import { Draft } from "./draft.js" */

/**
 * @param {Draft} draft
 * @param {{title?: string, close?: () => unknown, isReply?: boolean}} options
 */
export function composerView(draft, options) {
  const { title, close } = options;
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      return send(draft);
    }
    if (event.key !== "Escape" || !close) return;
    event.stopPropagation();
    return close();
  };
  const attachFrom = (/** @type {Event} */ event, /** @type {DataTransfer | null} */ given) => {
    if (!given?.files.length || draft.status !== "editing") return;
    event.preventDefault();
    return draft.attach([...given.files]);
  };
  const props = {
    key: draft.key,
    id: draft.key,
    tabindex: -1,
    "aria-label": "Draft",
    onkeydown,
    ondragover: (/** @type {DragEvent} */ event) =>
      event.dataTransfer?.types.includes("Files") && event.preventDefault(),
    ondrop: (/** @type {DragEvent} */ event) => attachFrom(event, event.dataTransfer),
    // Text copied from a document comes with a picture of itself.
    onpaste: (/** @type {ClipboardEvent} */ event) =>
      event.clipboardData?.types.includes("text/plain") || attachFrom(event, event.clipboardData),
  };
  const isOpen = draft.status === "editing" || draft.status === "sending";
  return h(
    "section.composer",
    props,
    title &&
      (isOpen || close) &&
      h(
        "header",
        {},
        h("h2.clip", {}, title),
        close && iconButton("close", "Save and close", close),
      ),
    isOpen ? form(draft, options) : statusView(draft),
  );
}

/** @param {Draft} draft */
export function focusDraft(draft) {
  // While the draft loads, its frame has the focus, so that typing does not act on the list behind.
  const field = `#${draft.key} [name=${draft.fields.to ? "body" : "to"}]`;
  afterDrawing(() => (find(field) ?? find(`#${draft.key}`))?.focus());
}

/**
 * @param {Draft} draft
 * @param {{isReply?: boolean}} options
 */
function form(draft, { isReply }) {
  const showCopies = () => {
    draft.showsCopies = true;
    focusOn(`#${draft.key} [name=cc]`);
  };
  const created = () => document.activeElement?.id === draft.key && focusDraft(draft);
  return [
    h(
      ".fields",
      { created },
      senderLine(draft, replySwitch(draft)),
      recipientLine(draft, "to", [
        !draft.showsCopies && button("Cc, Bcc", showCopies, { class: "quiet" }),
      ]),
      draft.showsCopies && [recipientLine(draft, "cc"), recipientLine(draft, "bcc")],
      !isReply && subjectLine(draft),
      editorView(draft),
      appendedView(draft),
      filesView(draft),
    ),
    noticeView(draft),
    footer(draft),
  ];
}

/** @param {Draft} draft */
function subjectLine(draft) {
  const id = `${draft.key}-subject`;
  return h(
    ".line",
    { key: "subject" },
    h("label", { for: id }, "Subject"),
    h("input", {
      id,
      name: "subject",
      dir: "auto",
      autocomplete: "off",
      value: draft.fields.subject,
      readonly: draft.status === "sending",
      oninput: withText((text) => draft.edit("subject", text)),
    }),
  );
}

/** @param {Draft} draft */
function filesView(draft) {
  const props = { disabled: draft.status === "sending" };
  const attached = draft.files.map((file) => {
    const part = { inboxId: draft.inboxId, messageId: file.message_id, partId: file.attachment_id };
    return h(
      "li.file",
      { key: file.attachment_id },
      h(
        "button.file-name",
        { onclick: () => download(part, file.filename) },
        fileLabel(file.filename, file.size),
      ),
      iconButton("close", `Remove ${file.filename}`, () => draft.detach(file), props),
    );
  });
  // A file that is refused stays until it is removed, so the mail cannot leave without it unnoticed.
  const isStuck = !draft.isSaving && !draft.request;
  const adding = draft.adding.map((upload) => {
    const { name } = upload.file;
    const remove = () => {
      draft.adding = draft.adding.filter((one) => one !== upload);
      return draft.save();
    };
    const state = h("span.soft", {}, isStuck ? "Not attached" : "Attaching…");
    return h(
      "li.file",
      {},
      h(".file-name", {}, icon(isStuck ? "alert" : "sync"), h("span.clip", {}, name), state),
      isStuck && iconButton("close", `Remove ${name}`, remove, props),
    );
  });
  return (
    attached.length + adding.length > 0 &&
    h("ul.files", { "aria-label": "Attachments" }, attached, adding)
  );
}

/** The most pressing thing to say about the draft. @param {Draft} draft */
function noticeView(draft) {
  const { state, problem } = draft.sending;
  if (draft.isGone) {
    const files = draft.files.length ? " Its files would have to be attached again." : "";
    return notice(
      "warn",
      `This draft was ${state === "sent" ? "sent" : "sent or discarded"} elsewhere, without your latest changes.${files}`,
      button("Save as a new draft", () => draft.saveAsNew()),
      button("Close without saving", () => draft.become("gone")),
    );
  }
  if (draft.conflicts.length) return conflictNotice(draft);
  if (draft.error && draft.request)
    return notice("warn", "Not saved yet. Mailpane keeps trying, and your words stay here.");
  if (draft.error) return notice("danger", draft.error);
  if (state === "rejected")
    return notice("plain", "You rejected sending this. It is a draft again.");
  if (problem) return notice("warn", state === "held" ? problem : `Not sent. ${problem}`);
  if (draft.hasPictures)
    return notice("warn", "The text has pictures, which are dropped if you change it here.");
  return draft.warning && notice("warn", draft.warning);
}

/** @param {Draft} draft */
function conflictNotice(draft) {
  const { subject, body } = draft.stored;
  const theirs = draft.conflicts.map((name) =>
    h("q", { dir: "auto", tabindex: 0 }, name === "body" ? textOf(body) : `Subject: ${subject}`),
  );
  return notice(
    "warn",
    ["This draft was changed elsewhere while you were editing. The other version says:", theirs],
    button("Keep both", () => draft.resolveConflicts("both"), { class: "primary" }),
    button("Keep mine", () => draft.resolveConflicts("mine")),
    button("Use the other", () => draft.resolveConflicts("theirs")),
  );
}

/** @param {Draft} draft */
function footer(draft) {
  const later = async (/** @type {Event} */ event) => {
    const time = await chooseTime("Send later", event);
    if (time) await send(draft, time);
  };
  const discard = async () => {
    const ask = () => askToConfirm("Discard this draft?", "This cannot be undone.", "Discard");
    if ((!draft.id && !draft.isDirty) || (await ask())) await draft.discard();
  };
  const pick = (/** @type {Event} */ event) => {
    const files = [...(inputOf(event).files ?? [])];
    inputOf(event).value = "";
    return files.length && draft.attach(files);
  };
  const isSending = draft.status === "sending";
  const props = { disabled: isSending || draft.isGone };
  return h(
    "footer",
    {},
    button(isSending ? "Sending…" : "Send", () => send(draft), {
      class: "primary",
      title: "Send (Ctrl+Enter)",
      disabled: draft.isGone,
    }),
    iconButton("clock", "Send later", later, props),
    iconButton("clip", "Attach files", () => find(`#${draft.key} [type=file]`)?.click(), props),
    h("input", { type: "file", multiple: true, hidden: true, onchange: pick }),
    formatButtons(draft),
    h("span.soft.clip.gap", {}, !isSending && savingText(draft)),
    iconButton("trash", "Discard draft", discard, props),
  );
}

/** @param {Draft} draft */
function savingText(draft) {
  if (draft.isSaving) return "Saving…";
  if (!draft.id || draft.isDirty) return "";
  const [unfinished] = Object.values(draft.unfinished).flat();
  return draft.note || (unfinished ? `Saved without “${unfinished}”` : "Saved");
}
