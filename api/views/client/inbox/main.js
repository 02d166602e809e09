// The brief, the inbox, the ranking and triage, in a host or at `/`.

import { liveDrafts } from "../composer/draft.js";
import { restoreDrafts } from "../composer/reload.js";
import { watchDrafts } from "../composer/watch.js";
import { host } from "../host/host.js";
import { namedListOf } from "../list/named_lists.js";
import { startPolling } from "../list/polling.js";
import { countOf, list, loadList } from "../list/state.js";
import { retractRefused } from "../list/undo.js";
import { closeThread, refreshThread } from "../reader/state.js";
import { boot } from "../shared/boot.js";
import { mount } from "../shared/dom.js";
import { zone } from "../shared/format.js";
import { loadTimeZone } from "../shared/time_zone.js";
import { inboxView } from "./layout.js";
import { followUrl, navigate, showPane, updateUrl } from "./router.js";
import { listenForShortcuts } from "./shortcuts.js";

/** @param {Json} given The arguments of the tool, which takes them in any case and spelling. */
function showRequested(given) {
  const text = (/** @type {unknown} */ value) => String(value ?? "").trim();
  const word = (/** @type {unknown} */ value) => text(value).toLowerCase();
  navigate({
    tab: ["ranked", "brief"].includes(boot.view) ? boot.view : word(given.filter) || "needs",
    query: boot.view === "ranked" ? text(given.query) : "",
    inbox: text(given.inbox || given.inboxId || given.inbox_id),
    offset: Number(given.offset) || 0,
    sort: word(given.sort) || "date",
    since: text(given.since),
    timeZone: text(given.timeZone ?? given.time_zone),
  });
  if (boot.view === "triage") showPane(word(given.pane) || "mail");
}

/** "Today" and the dates of a search depend on the zone, so a list is loaded again if it differs. */
async function followTimeZone() {
  const browsers = zone.name;
  await loadTimeZone();
  if (zone.name !== browsers) await loadList();
}

if (boot.web) {
  restoreDrafts();
  followUrl();
  followTimeZone();
  addEventListener("popstate", followUrl);
  addEventListener("beforeunload", (event) => {
    if ([...liveDrafts].some((draft) => draft.isDirty || draft.isSaving)) event.preventDefault();
  });
  startPolling();
} else host.input.then(showRequested).then(followTimeZone).then(startPolling);

mount(() => {
  const count = countOf("needs");
  document.title = `${count ? `(${count}) ` : ""}${namedListOf(list.params)?.name ?? "Search"} · Mailpane`;
  updateUrl();
  refreshThread();
  retractRefused();
  return inboxView();
});
listenForShortcuts();
watchDrafts();
host.onClose(() =>
  Promise.all([...Array.from(liveDrafts).map((draft) => draft.save()), closeThread()]),
);
