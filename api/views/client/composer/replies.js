// Answering and forwarding in the reader: its buttons, and the reply box under the thread.

import { read } from "../host/host.js";
import { button, icon, iconButton } from "../shared/controls.js";
import { afterDrawing, find, focusOn, h } from "../shared/dom.js";
import { nameOf, subjectText } from "../shared/format.js";
import { showError } from "../shared/toast.js";
import { Draft } from "./draft.js";
import {
  endedDrafts,
  floating,
  follow,
  openFloating,
  saveAndClose,
  showFloating,
} from "./floating.js";
import { address, othersIn } from "./recipients.js";
import { composerView, focusDraft } from "./view.js";

/** @import { OpenThread } from "../reader/state.js" */

/** @type {Map<string, Draft>} Replies that were open before a reload, by their thread's id. */
export const restoredReplies = new Map();
/** @type {OpenThread | undefined} */
let current;
let changesSeen = 0;

/** Puts the thread's saved reply in its reply box. @param {OpenThread} open */
export function showSavedReply(open) {
  const { inboxId, threadId } = open.ref;
  const [id, restored] = [open.thread?.draftId, restoredReplies.get(threadId)];
  current = open;
  restoredReplies.delete(threadId);
  if (restored) showReply(open, restored);
  else if (id && !open.draft && isIdle(id)) showReply(open, Draft.open(id, inboxId));
}

/** Whether a draft has been closed, sent or discarded since this was last asked. */
export function haveDraftsChanged() {
  return changesSeen !== (changesSeen = floating.changes);
}

/** @param {OpenThread | null} open */
export function closeReply(open) {
  current = undefined;
  if (open?.draft) saveAndClose(open.draft);
}

/**
 * With no message, it goes to the reply that has been begun, or else answers the latest.
 * @param {OpenThread | null} open
 * @param {"reply" | "replyAll"} how
 * @param {Message} [message]
 */
export async function startReply(open, how, message) {
  let replies = open?.thread?.replies;
  if (!open || !replies) return;
  const { inboxId, threadId } = open.ref;
  if (message && message.messageId !== replies.messageId) {
    const asked = read("gmail_composer_replies", { inboxId, messageId: message.messageId });
    replies = await asked.catch((error) => showError("That cannot be answered.", error));
    if (!replies || current !== open) return;
  }
  const isHere = (/** @type {Draft} */ one) => one.replyTo && one.threadId === threadId;
  let draft = open.draft ?? floating.drafts.find(isHere);
  if (draft && message && draft.replyTo === message.messageId && draft.status === "editing") {
    draft.replies = replies;
    if (draft.id || draft.isDirty) address(draft, how === "replyAll");
  }
  const isAnother = message && draft?.replyTo !== message.messageId;
  if (!draft || isAnother || (!draft.id && !draft.isDirty)) {
    if (open.draft) saveAndClose(open.draft);
    const { messageId: replyTo, sender: from, subject, [how]: people } = replies;
    draft = new Draft({ inboxId, threadId, replyTo, from, subject, ...people });
    showReply(open, Object.assign(draft, { replies, warning: people.warning }));
  }
  focusDraft(draft);
  afterDrawing(() => find(".pages .composer")?.scrollIntoView({ block: "nearest" }));
}

/**
 * @param {OpenThread | null} open
 * @param {Message} [message]
 */
export function startForward(open, message) {
  const { replies, subject = "" } = open?.thread ?? {};
  if (!open || !replies) return;
  const forwardOf = message?.messageId ?? replies.messageId;
  const title = /^\s*fwd?\s?:/i.test(subject) ? subject : `Fwd: ${subject}`;
  const { inboxId } = open.ref;
  openFloating(new Draft({ inboxId, forwardOf, from: replies.sender, subject: title }));
}

/**
 * The buttons in a message's header.
 * @param {OpenThread | null} open
 * @param {Message} message
 */
export function messageButtons(open, message) {
  if (!open?.thread?.replies) return null;
  const answer = (/** @type {"reply" | "replyAll"} */ how, /** @type {string} */ label) =>
    iconButton(how, label, () => startReply(open, how, message));
  return [
    answer("reply", "Reply to this message"),
    message.to.length + message.cc.length > 1 && answer("replyAll", "Reply to all of this message"),
  ];
}

/** What follows a thread's messages. @param {OpenThread} open */
export function replyView(open) {
  const { draft, thread } = open;
  if (!thread?.replies) return null;
  const others = thread.otherDrafts.filter(({ draftId }) => isIdle(draftId));
  const saved = others.map(({ draftId, subject, to }) =>
    h(
      "button.other-draft",
      { key: draftId, onclick: () => openFloating(Draft.open(draftId, open.ref.inboxId)) },
      h("span.mark.danger", {}, "Draft"),
      h("span.clip", { dir: "auto" }, subjectText(subject)),
      h("span.soft.clip", {}, to.length ? `to ${to.map(nameOf).join(", ")}` : "no recipient"),
    ),
  );
  if (draft) return [saved, composerView(draft, { isReply: true, close: () => focusOn(".pages") })];
  const answer = (/** @type {"reply" | "replyAll"} */ how, /** @type {string} */ label) =>
    button([icon(how), label], () => startReply(open, how), {
      title: `${label} (${how === "reply" ? "r" : "a"})`,
    });
  return [
    saved,
    h(
      ".replies",
      {},
      answer("reply", "Reply"),
      othersIn(thread.replies) && answer("replyAll", "Reply all"),
      button([icon("forward"), "Forward"], () => startForward(open), { title: "Forward (f)" }),
    ),
  ];
}

/** @param {string} id */
function isIdle(id) {
  return !Draft.find(id) && !endedDrafts.has(id);
}

/**
 * @param {OpenThread} open
 * @param {Draft} draft
 */
function showReply(open, draft) {
  open.draft = draft;
  follow(draft, {
    keepsScheduled: true,
    hide() {
      if (open.draft !== draft) return;
      open.draft = undefined;
      if (current === open && find(`#${draft.key}`)?.matches(":focus-within")) focusOn(".pages");
    },
    show() {
      if (current?.ref.threadId !== open.ref.threadId || current.draft) showFloating(draft);
      else showReply(current, draft);
      focusDraft(draft);
    },
  });
}
