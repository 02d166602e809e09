// Reporting a change once the server has answered, and taking it back.

import { write } from "../host/host.js";
import { pluralize } from "../shared/format.js";
import { serialQueue } from "../shared/queue.js";
import { progressToast } from "../shared/toast.js";
import { list, loadList } from "./state.js";

/** Changes and their undoing reach the server in the order they were made. */
export const inOrder = serialQueue();
/** @type {Map<string | null, ReturnType<typeof progressToast>>} By undo id. */
const reports = new Map();
/** @type {Map<string | null, string>} What each change of this page was, by undo id. */
export const names = new Map();

/**
 * Shows that a change is under way, and lets z or the toast undo it from this moment on.
 * @param {string} text
 * @param {string} name What the undo says that it took back, as in "archiving “Lunch”".
 * @param {Promise<{undoId?: string | null}>} outcome
 * @param {(undone: Promise<any>) => Promise<any>} [showUndone]
 */
export function offerUndo(text, name, outcome, showUndone = (undone) => undone.finally(loadList)) {
  const report = progressToast(text, async () => {
    const progress = progressToast("Undoing…");
    const undone = inOrder(async () => {
      // With no id the tool would undo some other change.
      const { undoId } = await outcome;
      return undoId ? write("undo_view_action", { undoId }) : null;
    });
    try {
      const result = await showUndone(undone);
      const left = result?.conflicts.length;
      const but = left ? `, but for ${pluralize(left, "message")} changed since` : "";
      progress.done(result ? `Undid ${name}${but}` : "There is nothing to undo.");
    } catch (error) {
      progress.failed("That was not undone.", error);
    }
  });
  outcome.then(
    ({ undoId }) => undoId && (reports.set(undoId, report), names.set(undoId, name)),
    () => {},
  );
  return report;
}

/** Takes back the toast and the undo of each change that the provider has refused since. */
export function retractRefused() {
  for (const { dismissId } of list.page?.notices ?? []) {
    reports.get(dismissId)?.retract();
    reports.delete(dismissId);
  }
}
