// Drawing a draft: on its own, under a thread, or over the inbox.

import { read } from "../host/host.js";
import {
  button,
  emptyState,
  errorState,
  fileLabel,
  icon,
  iconButton,
  notice,
  skeleton,
} from "../shared/controls.js";
import { askToConfirm } from "../shared/dialogs.js";
import { afterDrawing, find, focusOn, h, inputOf, withText } from "../shared/dom.js";
import { longTime, subjectText } from "../shared/format.js";
import { download, openLink } from "../shared/links.js";
import { chooseTime } from "../shared/time_picker.js";

/** @import { Draft } from "./draft.js" */

const LABELS = { to: "To", cc: "Cc", bcc: "Bcc", subject: "Subject", body: "Message" };

/** @type {Person[] | null} */
let contacts = null;

/**
 * @param {Draft} draft
 * @param {{title?: string, close?: () => unknown, inboxes?: Inbox[], isReply?: boolean}} options
 */
export function composerView(draft, options) {
  const { title, close } = options;
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      return draft.send();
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
 * @param {{inboxes?: Inbox[], isReply?: boolean}} options
 */
function form(draft, { inboxes = [], isReply }) {
  const showCopies = () => {
    draft.showsCopies = true;
    focusOn(`#${draft.key} [name=cc]`);
  };
  return h(
    ".fields",
    { created: () => document.activeElement?.id === draft.key && focusDraft(draft) },
    senderLine(draft, inboxes),
    headerField(
      draft,
      "to",
      !draft.showsCopies && button("Cc, Bcc", showCopies, { class: "quiet" }),
    ),
    draft.showsCopies && [headerField(draft, "cc"), headerField(draft, "bcc")],
    !isReply && headerField(draft, "subject"),
    h("textarea", {
      ...fieldProps(draft, "body"),
      "aria-label": LABELS.body,
      placeholder: "Write your message",
    }),
    draft.forwardOf &&
      !draft.id &&
      h("p.soft.aside", {}, "The message and its files go below your note."),
    filesView(draft),
    draft.conflicts.length ? conflictNotice(draft) : draft.error && notice("danger", draft.error),
    footer(draft),
  );
}

/**
 * @param {Draft} draft
 * @param {Field} name
 */
function fieldProps(draft, name) {
  const oninput = withText((text) => draft.edit(name, text));
  return {
    name,
    dir: "auto",
    value: draft.fields[name],
    readonly: draft.status === "sending",
    oninput,
  };
}

/**
 * @param {Draft} draft
 * @param {Field} name
 * @param {Child} [extra]
 */
function headerField(draft, name, extra) {
  const id = `${draft.key}-${name}`;
  const typed = draft.fields[name];
  const earlier = typed.slice(0, typed.lastIndexOf(",") + 1).replace(/,$/, ", ");
  const forAddresses = name !== "subject" && {
    list: `${id}-known`,
    spellcheck: "false",
    autocapitalize: "off",
    inputmode: "email",
    async onfocus() {
      draft.typingIn = name;
      if (contacts) return;
      contacts = [];
      const asked = read("list_senders", { kind: "person", limit: 50 });
      contacts = (await asked.catch(() => ({ senders: [] }))).senders;
    },
    onblur() {
      draft.typingIn = null;
      if (draft.isDirty) draft.edit(name, draft.fields[name]);
    },
  };
  const known = draft.typingIn === name && typed.length > earlier.length ? contacts : [];
  return h(
    ".line",
    { key: name },
    h("label", { for: id }, LABELS[name]),
    h("input", { id, autocomplete: "off", ...fieldProps(draft, name), ...forAddresses }),
    h(
      "datalist",
      { id: `${id}-known` },
      known?.map((one) => h("option", { value: earlier + one.address, label: one.name })),
    ),
    extra,
  );
}

/**
 * @param {Draft} draft
 * @param {Inbox[]} inboxes Those that it may be written from.
 */
function senderLine(draft, inboxes) {
  const canChoose = !draft.id && !draft.isSaving && !draft.replyTo && !draft.forwardOf;
  if (!canChoose || inboxes.length < 2) {
    return (
      draft.sender &&
      h(".line", { key: "from" }, h("span", {}, "From"), h("p.clip", {}, draft.sender))
    );
  }
  const id = `${draft.key}-from`;
  const onchange = withText((text) => (draft.inboxId = text));
  const options = inboxes.map((one) => h("option", { value: one.inboxId }, one.address));
  return h(
    ".line",
    { key: "from" },
    h("label", { for: id }, "From"),
    h("select", { id, value: draft.inboxId, onchange }, options),
  );
}

/** @param {Draft} draft */
function filesView(draft) {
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
      iconButton("close", `Remove ${file.filename}`, () => draft.detach(file), {
        disabled: draft.status === "sending",
      }),
    );
  });
  const uploading = draft.uploading.map(({ name }) =>
    h(
      "li.file",
      {},
      h(".file-name", {}, icon("sync"), h("span.clip", {}, name), h("span.soft", {}, "Attaching…")),
    ),
  );
  return (
    attached.length + uploading.length > 0 &&
    h("ul.files", { "aria-label": "Attachments" }, attached, uploading)
  );
}

/** @param {Draft} draft */
function conflictNotice(draft) {
  const theirs = draft.conflicts.map((name) =>
    h(
      "q",
      { dir: "auto", tabindex: 0 },
      `${name === "body" ? "" : `${LABELS[name]}: `}${draft.stored[name]}`,
    ),
  );
  return notice(
    "warn",
    ["This draft was changed elsewhere while you were editing. The other version says:", theirs],
    button("Keep mine", () => draft.resolveConflicts("mine")),
    button("Use the other", () => draft.resolveConflicts("theirs")),
  );
}

/** @param {Draft} draft */
function footer(draft) {
  const later = async (/** @type {Event} */ event) => {
    const time = await chooseTime("Send later", event);
    if (time) await draft.send(time);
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
  const saved = draft.id && !draft.isDirty ? draft.note || "Saved" : "";
  return h(
    "footer",
    {},
    button(isSending ? "Sending…" : "Send", () => draft.send(), {
      class: "primary",
      title: "Send (Ctrl+Enter)",
    }),
    iconButton("clock", "Send later", later, { disabled: isSending }),
    iconButton("clip", "Attach files", () => find(`#${draft.key} [type=file]`)?.click(), {
      disabled: isSending,
    }),
    h("input", { type: "file", multiple: true, hidden: true, onchange: pick }),
    h("span.soft.clip.gap", {}, !isSending && (draft.isSaving ? "Saving…" : saved)),
    iconButton("trash", "Discard draft", discard, { disabled: isSending }),
  );
}

/** @param {Draft} draft */
function statusView(draft) {
  const { outcome, fields } = draft;
  const cancel = button("Cancel and edit", () => draft.cancelSend());
  const what = `“${subjectText(fields.subject)}” to ${fields.to || fields.cc || fields.bcc}`;
  switch (draft.status) {
    case "loading":
      return skeleton(4);
    case "unreadable":
      return errorState("The draft cannot be shown", draft.error, () => draft.load());
    case "sent":
      return emptyState("done", "Sent", what);
    case "scheduled":
      return emptyState("clock", `Sends ${longTime(outcome.send_at)}`, draft.error || what, cancel);
    case "awaiting": {
      const review = button("Review and approve", () => openLink(outcome.approval_url), {
        class: "primary",
      });
      // After a press of Send here, only the approval page is left.
      const open = !outcome.awaiting_approval && button("Open the draft", () => draft.review());
      const text = draft.error || `${what} is sent once you approve it in Mailpane.`;
      return emptyState(
        "hourglass",
        "Waiting for your approval",
        text,
        h(".answers", {}, cancel, open, review),
      );
    }
    case "discarded":
      return emptyState("trash", "Draft discarded", "Nothing was sent.");
    default:
      return emptyState("file", "This is no longer a draft", "It has been sent or discarded.");
  }
}
