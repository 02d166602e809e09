// Keeping open drafts up to date with the server, and saving them once it can be reached again.

import { boot } from "../shared/boot.js";
import { redraw } from "../shared/dom.js";
import { liveDrafts } from "./draft.js";

/** @import { Draft } from "./draft.js" */

const TICK_MS = 500;
const POLL_MS = boot.web ? 2000 : 4000;
// Old views pile up in a conversation, so an idle view stops polling.
const IDLE_AFTER_MS = 300_000;

/** @type {WeakMap<Draft, number>} */
const dueAt = new WeakMap();

export function watchDrafts() {
  let touchedAt = Date.now();
  const refreshAll = () => liveDrafts.forEach(refresh);
  for (const name of ["pointermove", "keydown", "focus"]) {
    addEventListener(name, () => (touchedAt = Date.now()), { passive: true });
  }
  addEventListener("online", refreshAll);
  addEventListener("focus", refreshAll);
  setInterval(() => {
    const isAway = document.hidden || (!boot.web && Date.now() - touchedAt > IDLE_AFTER_MS);
    for (const draft of liveDrafts) {
      const isWanted = !isAway || draft.request || draft.status === "leaving";
      if (isWanted && Date.now() >= (dueAt.get(draft) ?? 0)) refresh(draft);
    }
  }, TICK_MS);
}

/** @param {Draft} draft */
async function refresh(draft) {
  if (dueAt.get(draft) === Infinity) return;
  dueAt.set(draft, Infinity);
  await draft.refresh();
  const isLeaving = draft.status === "leaving" && !draft.sending.problem;
  dueAt.set(draft, Date.now() + (isLeaving ? TICK_MS : POLL_MS));
  redraw();
}
