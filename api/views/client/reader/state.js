// The open thread's state.

import { closeReply, haveDraftsChanged, showSavedReply } from "../composer/replies.js";
import { host, read } from "../host/host.js";
import { markShownRead } from "../list/changes.js";
import {
  cursorRow,
  keyOf,
  list,
  moveCursor,
  pin,
  rows,
  stopReading,
  threadOf,
} from "../list/state.js";
import { afterDrawing, find, focusOn } from "../shared/dom.js";
import { errorText } from "../shared/format.js";
import { serialQueue } from "../shared/queue.js";

/** @import { Draft } from "../composer/draft.js" */

/**
 * @typedef {object} OpenThread
 * @property {{inboxId: string, threadId: string}} ref
 * @property {string} [messageId] The message that a search found, or that the brief quotes.
 * @property {Row} [row] As last loaded, for a thread that is not in the list.
 * @property {Thread} [thread]
 * @property {Promise<void>} [loading]
 * @property {Draft} [draft]
 * @property {string} [error]
 * @property {boolean} [showsAll]
 */

const MOST_UNFOLDED = 25;

export const reader = {
  /** @type {OpenThread | null} */
  open: null,
};

export function openRow() {
  const { open } = reader;
  const listed = open && rows().find((row) => threadOf(row) === threadOf(open.ref));
  return listed && !listed.lingers && !listed.draftId ? listed : open?.row;
}

/** @param {{inboxId: string, threadId: string, messageId?: string, section?: string | null}} target */
export async function openThread({ inboxId, threadId, messageId, section }) {
  const ref = { inboxId, threadId };
  const its = rows().filter((one) => threadOf(one) === threadOf(ref));
  const row = its.find((one) => one.section === section) ?? its.at(0);
  list.cursor = keyOf(row ?? ref);
  if (reader.open && threadOf(reader.open.ref) === threadOf(ref)) return focusOn(".pages");
  closeReply(reader.open);
  if (!["search", "brief"].includes(list.params.tab) || row?.draftId) messageId = undefined;
  /** @type {OpenThread} */
  const open = (reader.open = { ref, row, messageId });
  list.isReading = true;
  if (row) pin(row);
  moveCursor(row, { focus: false });
  focusOn(".pages");
  reportFocus(ref);
  await (open.loading = loadThread(open));
  if (reader.open !== open) return;
  afterDrawing(() => {
    const first = find(".message.found") ?? find(".message.unfolded");
    if (first && first.offsetTop > 300) find(".pages")?.scrollTo(0, first.offsetTop - 120);
  });
}

/**
 * Loads the unfolded messages that came without a body, and marks read those that are shown.
 * @param {OpenThread} open
 */
async function showUnfolded(open) {
  for (const message of open.thread?.messages ?? []) {
    if (reader.open !== open) return;
    if (message.isOpen && !(message.body || message.isLoading || message.error))
      await loadBody(message);
  }
  const unread = open.thread?.messages.filter((one) => one.unread) ?? [];
  const shown = unread.filter((one) => one.isOpen && one.body);
  if (reader.open !== open || !open.row || !shown.length) return;
  const mark = (/** @type {boolean} */ isUnread) => {
    for (const message of shown) message.unread = isUnread;
    if (open.row) open.row = { ...open.row, unread: isUnread || shown.length < unread.length };
  };
  mark(false);
  pin(open.row);
  const row = { ...open.row, messageIds: shown.map((one) => one.messageId) };
  await markShownRead(row, shown.length === unread.length).catch(() => mark(true));
}

/**
 * @param {Message} message
 * @param {boolean} isOpen
 */
export function showMessage(message, isOpen) {
  Object.assign(message, { isOpen, error: "" });
  return reader.open && showUnfolded(reader.open);
}

export function closeThread() {
  if (!reader.open) return;
  closeReply(reader.open);
  reader.open = null;
  stopReading();
  moveCursor(cursorRow());
  return reportFocus({});
}

/** @param {OpenThread} open */
export async function loadThread(open) {
  open.error = "";
  try {
    /** @type {Thread} */
    const thread = await read("inbox_view_thread", { ...open.ref, messageId: open.messageId });
    const shown = new Map(open.thread?.messages.map((one) => [one.messageId, one]));
    const unread = thread.messages.filter((one) => one.unread).slice(-MOST_UNFOLDED);
    const messages = thread.messages.map(
      (one) => shown.get(one.messageId) ?? { ...one, isOpen: !!one.body || unread.includes(one) },
    );
    open.row = thread.row ?? undefined;
    open.thread = { ...thread, messages };
    if (reader.open === open) showSavedReply(open);
    showUnfolded(open);
  } catch (error) {
    open.error = errorText(error);
  }
}

/** @type {WeakMap<OpenThread, string>} */
const lastSeen = new WeakMap();

/** Bring in mail or a draft that has joined the open thread. */
export function refreshThread() {
  const [open, row] = [reader.open, openRow()];
  if (open?.thread && haveDraftsChanged()) loadThread(open);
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
