// Bringing open drafts through a reload of the tab, with the words that the server lacks.

import { boot } from "../shared/boot.js";
import { Draft, liveDrafts, saving } from "./draft.js";
import { floating, showFloating } from "./floating.js";
import { restoredReplies } from "./replies.js";

/** @type {(keyof Draft)[]} */
const IDENTITY = ["id", "inboxId", "threadId", "status", "sending"];
/** @type {(keyof Draft)[]} */
const CONTENT = [
  .../** @type {const} */ (["fields", "saved", "stored", "revision", "unfinished", "conflicts"]),
  .../** @type {const} */ (["replyTo", "forwardOf", "chosenInboxId", "showsCopies", "extras"]),
  .../** @type {const} */ (["files", "removing", "signature", "quoted", "request"]),
];

/** Call it once, in a browser tab. The tab's storage ends with the tab. */
export function restoreDrafts() {
  const key = `drafts of ${boot.web?.user}`;
  /** @type {Json[]} */
  const kept = JSON.parse(sessionStorage.getItem(key) ?? "[]");
  sessionStorage.removeItem(key);
  kept.forEach(restore);
  const keep = () => {
    const drafts = [...liveDrafts].filter((draft) => draft.id || draft.isDirty || draft.request);
    sessionStorage.setItem(key, JSON.stringify(drafts.map(recordOf)));
  };
  addEventListener("pagehide", () => {
    keep();
    // The page makes a last save as it goes. The next page repeats it under the same key.
    saving.onStart = keep;
  });
}

/** @param {Draft} draft */
function recordOf(draft) {
  const isUnsaved =
    draft.isDirty || draft.status === "sending" || Object.values(draft.unfinished).flat().length;
  const names = isUnsaved ? [...IDENTITY, ...CONTENT] : IDENTITY;
  const state = Object.fromEntries(names.map((name) => [name, draft[name]]));
  // Files do not fit. A save that names a revision cannot be made twice, so it needs no key.
  if (draft.request?.added?.length) state.request = null;
  const files = draft.adding.map(({ file }) => file.name).join(", ");
  if (files) state.warning = `The page was reloaded while attaching ${files}. Check the files.`;
  return { state, isUnsaved, floats: floating.drafts.includes(draft) };
}

/** @param {Json} record */
function restore({ state, isUnsaved, floats }) {
  const draft = Object.assign(new Draft({}), state, { status: "editing" });
  if (state.status === "leaving") {
    showFloating(draft);
    return draft.load().then(() => {
      const { status } = draft;
      if (!liveDrafts.has(draft)) return;
      draft.status = "sending";
      draft.become(status === "scheduled" ? "leaving" : status);
    });
  }
  if (isUnsaved) draft.save();
  else draft.load();
  if (floats || !location.hash.includes(draft.threadId ?? " ")) return showFloating(draft);
  liveDrafts.add(draft);
  restoredReplies.set(draft.threadId, draft);
}
