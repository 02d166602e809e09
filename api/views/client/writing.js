// The draft that floats over the inbox, and what follows when any draft is put away.

import { focusDraft } from "./composer.js";
import { redraw } from "./dom.js";
import { Draft } from "./draft.js";
import { cursorRow, list, load, moveCursor } from "./listing.js";
import { toast } from "./toast.js";
import { longTime } from "./words.js";

export const writing = {
  /** @type {Draft[]} The last is shown. One under it could not be saved, and comes back. */
  drafts: [],
};

export function sendingInboxes() {
  return list.inboxes.filter((one) => one.source === "gmail");
}

/** @param {Partial<Fields>} [fields] */
export function compose(fields) {
  const able = sendingInboxes();
  const inbox = able.find((one) => one.inboxId === list.where.inbox) ?? able.at(0);
  if (!inbox) return toast("Connect a Gmail account to write mail.");
  float(new Draft({ inboxId: inbox.inboxId, sender: inbox.address, ...fields }));
}

/** @param {string} url */
export function composeTo(url) {
  const [to, query = ""] = url.slice("mailto:".length).split("?");
  const given = new URLSearchParams(`to=${to}&${query}`.replaceAll("+", "%2B"));
  const field = (/** @type {string} */ name) => given.get(name) ?? "";
  compose({ to: field("to"), subject: field("subject"), body: field("body") });
}

/** @param {Draft} draft */
export function float(draft) {
  closeFloating();
  raise(draft);
  focusDraft(draft);
}

export function closeFloating() {
  const draft = writing.drafts.pop();
  if (!draft) return;
  moveCursor(cursorRow());
  return putAway(draft);
}

/** @param {Draft} draft */
export async function putAway(draft) {
  if (draft.status !== "editing") return;
  const hadEdits = draft.isDirty;
  if (!(await draft.save())) return raise(draft, { under: true });
  if (hadEdits) toast("Draft saved");
  if (draft.id) await load();
}

/**
 * Tell how a draft ended. Returns whether it can leave the screen.
 * @param {Draft} draft
 */
export function announce(draft) {
  const { status, outcome, id } = draft;
  load();
  if (status === "scheduled") {
    toast(`Sends ${longTime(outcome.send_at)}`, async () => {
      await draft.cancelSend();
      toast(draft.error || "It will not be sent. The draft is kept.");
    });
  } else if (status === "sent") toast("Sent");
  else if (status === "discarded" && id) toast("Draft discarded");
  return status !== "awaiting";
}

/** @param {Draft} draft */
function raise(draft, { under = false } = {}) {
  draft.onEnd = () => {
    if (announce(draft)) writing.drafts = writing.drafts.filter((one) => one !== draft);
  };
  if (under) writing.drafts.unshift(draft);
  else writing.drafts.push(draft);
  redraw();
}
