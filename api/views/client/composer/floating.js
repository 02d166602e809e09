// The composer that floats over the inbox, and what happens when any draft is closed.

import { cursorRow, list, loadList, moveCursor } from "../list/state.js";
import { redraw } from "../shared/dom.js";
import { longTime } from "../shared/format.js";
import { toast } from "../shared/toast.js";
import { Draft } from "./draft.js";
import { focusDraft } from "./view.js";

export const floating = {
  /** @type {Draft[]} The last is shown. Any others could not be saved, and wait under it. */
  drafts: [],
};

export function sendingInboxes() {
  return list.inboxes.filter((one) => one.source !== "import");
}

/** @param {Partial<Fields>} [fields] */
export function compose(fields) {
  const inboxes = sendingInboxes();
  const inbox = inboxes.find((one) => one.inboxId === list.params.inbox) ?? inboxes.at(0);
  if (!inbox) return toast("Connect an account to write mail.");
  openFloating(new Draft({ inboxId: inbox.inboxId, sender: inbox.address, ...fields }));
}

/** @param {string} url */
export function composeTo(url) {
  const [to, query = ""] = url.slice("mailto:".length).split("?");
  const given = new URLSearchParams(`to=${to}&${query}`.replaceAll("+", "%2B"));
  const field = (/** @type {string} */ name) => given.get(name) ?? "";
  compose({ to: field("to"), subject: field("subject"), body: field("body") });
}

/** @param {Draft} draft */
export function openFloating(draft) {
  closeFloating();
  showFloating(draft);
  focusDraft(draft);
}

export function closeFloating() {
  const draft = floating.drafts.pop();
  if (!draft) return;
  moveCursor(cursorRow());
  return saveAndClose(draft);
}

/** @param {Draft} draft */
export async function saveAndClose(draft) {
  if (draft.status !== "editing") return;
  const hadEdits = draft.isDirty;
  if (!(await draft.save())) return showFloating(draft, { under: true });
  if (hadEdits) toast("Draft saved");
  if (draft.id) await loadList();
}

/**
 * Shows a toast for a draft that was sent, scheduled or discarded.
 * Returns whether it can leave the screen.
 * @param {Draft} draft
 */
export function reportOutcome(draft) {
  const { status, outcome, id } = draft;
  loadList();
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
function showFloating(draft, { under = false } = {}) {
  draft.onEnd = () => {
    if (reportOutcome(draft)) floating.drafts = floating.drafts.filter((one) => one !== draft);
  };
  if (under) floating.drafts.unshift(draft);
  else floating.drafts.push(draft);
  redraw();
}
