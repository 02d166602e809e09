// The open thread's state.

import { Draft } from "../composer/draft.js";
import { openFloating, reportOutcome, saveAndClose } from "../composer/floating.js";
import { focusDraft } from "../composer/view.js";
import { host, read } from "../host/host.js";
import { CHANGES, applyChange } from "../list/changes.js";
import { cursorRow, keyOf, moveCursor, pin, rows } from "../list/state.js";
import { afterDrawing, find, focusOn } from "../shared/dom.js";
import { errorText } from "../shared/format.js";
import { serialQueue } from "../shared/queue.js";

/**
 * @typedef {object} OpenThread
 * @property {{inboxId: string, threadId: string}} ref
 * @property {Row} [row] As it was opened. A link to a thread has none.
 * @property {Thread} [thread]
 * @property {Promise<void>} [loading]
 * @property {Draft} [draft]
 * @property {string} [endedDraft] The index may list it for a moment more.
 * @property {string} [error]
 * @property {boolean} [showsAll]
 */

export const reader = {
  /** @type {OpenThread | null} */
  open: null,
};

export function openRow() {
  const { open } = reader;
  return open ? (rows().find((row) => keyOf(row) === keyOf(open.ref)) ?? open.row) : undefined;
}

/** @param {{inboxId: string, threadId: string}} target */
export async function openThread({ inboxId, threadId }) {
  const ref = { inboxId, threadId };
  if (reader.open && keyOf(reader.open.ref) === keyOf(ref)) return focusOn(".pages");
  saveReply();
  const row = rows().find((one) => keyOf(one) === keyOf(ref));
  /** @type {OpenThread} */
  const open = (reader.open = { ref, row });
  if (row) pin(row);
  moveCursor(row, { focus: false });
  focusOn(".pages");
  reportFocus(ref);
  await (open.loading = loadThread(open));
  if (reader.open !== open || !open.thread) return;
  if (row?.unread) applyChange(CHANGES.read, [row], { quietly: true });
  afterDrawing(() => {
    const first = find(".message.unfolded");
    if (first && first.offsetTop > 300) find(".pages")?.scrollTo(0, first.offsetTop - 120);
  });
}

export function closeThread() {
  if (!reader.open) return;
  saveReply();
  reader.open = null;
  moveCursor(cursorRow());
  return reportFocus({});
}

/** @param {OpenThread} open */
export async function loadThread(open) {
  open.error = "";
  try {
    /** @type {Thread} */
    const thread = await read("inbox_view_thread", open.ref);
    const shown = new Map(open.thread?.messages.map((one) => [one.messageId, one]));
    const messages = thread.messages.map(
      (one) => shown.get(one.messageId) ?? { ...one, isOpen: !!one.body },
    );
    const { draftId } = (open.thread = { ...thread, messages });
    if (draftId && !open.draft && draftId !== open.endedDraft) {
      showReply(open, Draft.open(draftId, open.ref.inboxId));
    }
  } catch (error) {
    open.error = errorText(error);
  }
}

/** @type {WeakMap<OpenThread, string>} */
const lastSeen = new WeakMap();

/** Bring in mail or a draft that has joined the open thread. */
export function refreshThread() {
  const [open, row] = [reader.open, openRow()];
  if (!open?.thread || !row) return;
  const state = `${row.messageIds} ${row.hasDraft}`;
  if (lastSeen.get(open) === state) return;
  lastSeen.set(open, state);
  const isShown = open.thread.messages.some((one) => one.messageId === row.messageIds.at(-1));
  if (!isShown || (row.hasDraft && !open.draft)) loadThread(open);
}

/**
 * @param {Message} message
 * @param {Partial<Message>} [wanted]
 */
export async function loadBody(message, wanted) {
  const { messageId, showsImages, showsQuotes } = { ...message, ...wanted };
  Object.assign(message, { isLoading: true, error: "" });
  try {
    const args = { messageId, allowImages: showsImages, stripQuoted: !showsQuotes };
    const body = await read("get_message_html", { inboxId: reader.open?.ref.inboxId, ...args });
    Object.assign(message, { body }, wanted);
  } catch (error) {
    message.error = errorText(error);
  }
  message.isLoading = false;
}

/** @param {"reply" | "replyAll"} how */
export function reply(how) {
  const { open } = reader;
  const addressing = open?.thread?.[how];
  if (!open || !addressing) return;
  const { inboxId, threadId: replyTo } = open.ref;
  if (!open.draft || (!open.draft.id && !open.draft.isDirty)) {
    showReply(open, new Draft({ inboxId, replyTo, ...addressing }));
  }
  if (open.draft) focusDraft(open.draft);
  afterDrawing(() => find(".pages .composer")?.scrollIntoView({ block: "nearest" }));
}

/** @param {Message} [message] */
export function forward(message = reader.open?.thread?.messages.at(-1)) {
  const { open } = reader;
  if (!open?.thread?.reply || !message) return;
  const {
    subject,
    reply: { sender },
  } = open.thread;
  const start = { inboxId: open.ref.inboxId, forwardOf: message.messageId, sender };
  openFloating(new Draft({ ...start, subject: `Fwd: ${subject}` }));
}

/**
 * @param {OpenThread} open
 * @param {Draft} draft
 */
function showReply(open, draft) {
  open.draft = draft;
  draft.onEnd = () => {
    if (reportOutcome(draft) && draft.status !== "scheduled") open.draft = undefined;
    open.endedDraft = draft.id;
    if (reader.open !== open) return;
    focusOn(".pages");
    loadThread(open);
  };
}

function saveReply() {
  if (reader.open?.draft) saveAndClose(reader.open.draft);
}

const enqueue = serialQueue();

/**
 * Only ids are sent: the model trusts this text as the user's, and a stranger wrote the subject.
 * @param {{inboxId?: string, threadId?: string}} ref
 */
function reportFocus(ref) {
  if (!ref.threadId) host.tellModel("The user has no thread open in Mailpane.");
  else {
    const text = "The user has this thread open in Mailpane. gmail_get_focused_email reads it.";
    host.tellModel(text, { inbox_id: ref.inboxId, thread_id: ref.threadId });
  }
  return enqueue(() => read("inbox_view_focus", ref)).catch(() => {});
}
