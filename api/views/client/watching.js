// Keeping the list current. It asks less often when nobody is there, and not at all when unseen.

import { boot } from "./boot.js";
import { list, load } from "./listing.js";

const TICK = 1000;
const IDLE_AFTER = 180_000;
// Old views pile up in a conversation, so there an idle one stops.
const [BUSY_WAIT, IDLE_WAIT] = boot.web ? [4000, 20_000] : [10_000, Infinity];
const FAILED_WAIT = 15_000;

export function watch() {
  let [touchedAt, loadedAt] = [Date.now(), Date.now()];
  let [isOnScreen, isLoading] = [true, false];
  for (const name of ["pointermove", "pointerdown", "keydown", "focus"]) {
    addEventListener(name, () => (touchedAt = Date.now()), { passive: true });
  }
  new IntersectionObserver(([entry]) => (isOnScreen = entry.isIntersecting)).observe(document.body);
  setInterval(async () => {
    // These may ask Gmail, whose quota is scarce.
    const isCostly = list.where.query || list.where.tab === "drafts";
    if (document.hidden || !isOnScreen || isLoading || isCostly) return;
    const usual = Date.now() - touchedAt > IDLE_AFTER ? IDLE_WAIT : BUSY_WAIT;
    if (Date.now() - loadedAt < Math.max(usual, list.error ? FAILED_WAIT : 0)) return;
    isLoading = true;
    await load();
    [isLoading, loadedAt] = [false, Date.now()];
  }, TICK);
}
