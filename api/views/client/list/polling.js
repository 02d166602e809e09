// Polling for changes to the list: less often when the user is idle, and never while it is hidden.

import { boot } from "../shared/boot.js";
import { list, loadList } from "./state.js";

const TICK_MS = 1000;
const IDLE_AFTER_MS = 180_000;
// Old views pile up in a conversation, so in an MCP host an idle view stops polling.
const [ACTIVE_POLL_MS, IDLE_POLL_MS] = boot.web ? [4000, 20_000] : [10_000, Infinity];
const RETRY_MS = 15_000;

export function startPolling() {
  let [touchedAt, loadedAt] = [Date.now(), Date.now()];
  let [isOnScreen, isLoading] = [true, false];
  for (const name of ["pointermove", "pointerdown", "keydown", "focus"]) {
    addEventListener(name, () => (touchedAt = Date.now()), { passive: true });
  }
  new IntersectionObserver(([entry]) => (isOnScreen = entry.isIntersecting)).observe(document.body);
  document.addEventListener("visibilitychange", () => !document.hidden && boot.web && loadList());
  setInterval(async () => {
    // Searches and the list of drafts may spend Gmail's quota, so they are not polled.
    // They are loaded again when the tab is returned to.
    const isCostly = list.params.query || list.params.tab === "drafts";
    if (document.hidden || !isOnScreen || isLoading || isCostly) return;
    const usual = Date.now() - touchedAt > IDLE_AFTER_MS ? IDLE_POLL_MS : ACTIVE_POLL_MS;
    if (Date.now() - loadedAt < Math.max(usual, list.error ? RETRY_MS : 0)) return;
    isLoading = true;
    await loadList();
    [isLoading, loadedAt] = [false, Date.now()];
  }, TICK_MS);
}
