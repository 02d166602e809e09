// The inbox, the ranking and triage, in a host or at `/`.

import { boot } from "./boot.js";
import { deskView } from "./desk.js";
import { mount } from "./dom.js";
import { host } from "./host.js";
import { listenToKeys } from "./keys.js";
import { countOf, list } from "./listing.js";
import { followAddress, keepAddress, showPane, visit } from "./moving.js";
import { placeOf } from "./places.js";
import { closeThread, followThread, reader } from "./reading.js";
import { watch } from "./watching.js";
import { writing } from "./writing.js";

function openDrafts() {
  return [...writing.drafts, ...(reader.open?.draft ? [reader.open.draft] : [])];
}

/** @param {Json} given The arguments of the tool, which takes them in any case and spelling. */
function begin(given) {
  const text = (/** @type {unknown} */ value) => String(value ?? "").trim();
  const word = (/** @type {unknown} */ value) => text(value).toLowerCase();
  visit({
    tab: boot.view === "ranked" ? "ranked" : word(given.filter) || "needs",
    query: boot.view === "ranked" ? text(given.query) : "",
    inbox: text(given.inbox || given.inboxId || given.inbox_id),
    offset: Number(given.offset) || 0,
    sort: word(given.sort) || "date",
    since: text(given.since),
    timeZone: text(given.timeZone ?? given.time_zone),
  });
  if (boot.view === "triage") showPane(word(given.pane) || "mail");
}

if (boot.web) {
  followAddress();
  addEventListener("popstate", followAddress);
  addEventListener("beforeunload", (event) => {
    if (openDrafts().some((draft) => draft.isDirty || draft.isSaving)) event.preventDefault();
  });
  watch();
} else host.input.then(begin).then(watch);

mount(() => {
  const count = countOf("needs");
  document.title = `${count ? `(${count}) ` : ""}${placeOf(list.where)?.name ?? "Search"} · Mailpane`;
  keepAddress();
  followThread();
  return deskView();
});
listenToKeys();
host.beforeClosing(() =>
  Promise.all([...openDrafts().map((draft) => draft.save()), closeThread()]),
);
