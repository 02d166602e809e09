// The composer that floats over the inbox, and what happens when any draft is closed.

import { cursorRow, list, loadList, moveCursor } from "../list/state.js";
import { askToConfirm } from "../shared/dialogs.js";
import { find, redraw } from "../shared/dom.js";
import { longTime } from "../shared/format.js";
import { progressToast, showError, toast } from "../shared/toast.js";
import { Draft, liveDrafts } from "./draft.js";
import { cancelSend } from "./send.js";
import { focusDraft } from "./view.js";

/** @typedef {{show(): void, hide(): void, keepsScheduled?: boolean}} Place */

export const floating = {
  /** @type {Draft[]} The last is shown. Any others could not be saved, and wait under it. */
  drafts: [],
  /** How many drafts have been closed, sent or discarded. The open thread is then loaded again. */
  changes: 0,
};
/** @type {Set<string>} Drafts that are over. The index may list one for a moment more. */
export const endedDrafts = new Set();
/** @type {WeakMap<Draft, ReturnType<typeof progressToast>>} */
const reports = new WeakMap();

/** @param {Partial<Fields>} [fields] */
export function compose(fields) {
  const inboxes = list.inboxes.filter((one) => one.source !== "import");
  const inbox = inboxes.find((one) => one.inboxId === list.params.inbox) ?? inboxes.at(0);
  if (!inbox) return toast("Connect an account to write mail.");
  openFloating(new Draft({ inboxId: inbox.inboxId, ...fields }));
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
  if (!find(`#${draft.key}`)) {
    const shown = floating.drafts.pop();
    if (shown) saveAndClose(shown);
    showFloating(draft);
  }
  focusDraft(draft);
}

export async function closeFloating() {
  const draft = floating.drafts.at(-1);
  if (!draft) return;
  if (draft.isGone) {
    const text = "This draft is gone, so your latest changes are saved nowhere.";
    if (await askToConfirm("Close without saving?", text, "Close")) draft.become("gone");
    return;
  }
  floating.drafts.pop();
  moveCursor(cursorRow());
  return saveAndClose(draft);
}

/** A draft that cannot be saved comes back, floating. @param {Draft} draft */
export async function saveAndClose(draft) {
  const hadEdits = draft.isDirty;
  if (draft.status === "editing" && !(await draft.save()))
    return showFloating(draft, { under: true });
  const [unfinished] = Object.values(draft.unfinished).flat();
  if (unfinished) toast(`Draft saved without “${unfinished}”, which is not an email address`);
  else if (hadEdits) toast("Draft saved");
  if (floating.drafts.includes(draft) || ["sending", "leaving"].includes(draft.status)) return;
  liveDrafts.delete(draft);
  if (draft.id) await noteChange();
}

/** @param {Draft} draft */
export function showFloating(draft, { under = false } = {}) {
  const hide = () => (floating.drafts = floating.drafts.filter((one) => one !== draft));
  hide();
  follow(draft, { hide, show: () => (showFloating(draft), focusDraft(draft)) });
  if (under) floating.drafts.unshift(draft);
  else floating.drafts.push(draft);
  redraw();
}

/**
 * Keeps a draft up to date, takes it off the screen when it is sent, and reports what became of it.
 * @param {Draft} draft
 * @param {Place} place
 */
export function follow(draft, place) {
  liveDrafts.add(draft);
  draft.onChange = (before) => {
    const { status, sending } = draft;
    const report = reports.get(draft);
    reports.delete(draft);
    if (status === "leaving") {
      place.hide();
      reports.set(
        draft,
        progressToast("Sending…", () => undoSend(draft)),
      );
    } else if (status === "scheduled" && before === "sending") {
      if (!place.keepsScheduled) (place.hide(), liveDrafts.delete(draft));
      toast(`Sends ${longTime(sending.send_at)}`, () => undoSend(draft));
    } else if (["sent", "discarded", "gone"].includes(status)) {
      place.hide();
      liveDrafts.delete(draft);
      endedDrafts.add(draft.id);
      const texts = { sent: "Sent", discarded: "Draft discarded" };
      const text =
        texts[/** @type {"sent"} */ (status)] ?? "That draft was sent or discarded elsewhere";
      if (report) report.final(text);
      else if (draft.id && !draft.isGone) toast(text);
    } else if (report || !liveDrafts.has(draft)) {
      // It did not leave after all.
      if (status === "editing" && sending.problem) report?.failed("Not sent.", sending.problem);
      else report?.retract();
      place.show();
    }
    noteChange();
  };
}

/** @param {Draft} draft */
async function undoSend(draft) {
  if (await cancelSend(draft)) toast("It will not be sent. The draft is kept.");
  else showError("That was not undone.", draft.error);
}

function noteChange() {
  floating.changes++;
  return loadList();
}
