// Navigating between lists and panes. In a browser the URL follows, so Back and reload work.

import { namedListOf } from "../list/named_lists.js";
import { list, showList, threadOf } from "../list/state.js";
import { closeThread, openThread, reader } from "../reader/state.js";
import { boot } from "../shared/boot.js";
import { redraw } from "../shared/dom.js";
import { loadSenders } from "../triage/newsletters.js";
import { editRule, loadRules } from "../triage/mail_rules.js";
import { loadProfile } from "../triage/profile.js";

export const layout = {
  /** The triage pane that is shown, or "" outside triage. */
  pane: "",
  /** What is in the search box. */
  searchText: "",
};

let lastFilter = "brief";

export function toggleTriage() {
  return showPane(layout.pane && layout.pane !== "rules" ? "" : "mail");
}

export function showsMail() {
  return layout.pane === "" || layout.pane === "mail";
}

/** @param {Partial<ListParams>} changes */
export function navigate(changes) {
  closeThread();
  if (layout.pane) layout.pane = layout.pane === "rules" && boot.view !== "triage" ? "" : "mail";
  if (list.params.tab !== "search") lastFilter = list.params.tab;
  const loading = showList({ query: "", since: "", section: "", ...changes });
  layout.searchText = namedListOf(list.params) ? "" : list.params.query;
  return loading;
}

/** @param {string} text */
export function search(text) {
  const query = text.trim();
  return navigate(query ? { tab: "search", query } : { tab: lastFilter });
}

/** @param {string} inbox */
export function switchInbox(inbox) {
  closeThread();
  const loading = showList({ inbox });
  return layout.pane === "newsletters" ? loadSenders() : loading;
}

/** @param {string} pane */
export function showPane(pane) {
  layout.pane = pane;
  if (!showsMail()) closeThread();
  if (pane === "newsletters") return loadSenders();
  if (pane === "rules") return Promise.all([loadProfile(), loadRules()]);
}

/** @param {string} query */
export function newRule(query) {
  editRule({ query });
  return showPane("rules");
}

/** @type {ListParams} What the URL leaves out. */
const DEFAULTS = { ...list.params };

function urlHash() {
  const { open } = reader;
  const changed = Object.entries(list.params).filter(
    ([name, value]) => value !== /** @type {Json} */ (DEFAULTS)[name],
  );
  const rest = {
    triage: layout.pane,
    thread: open && threadOf(open.ref),
    message: open?.messageId,
  };
  const parts = [...changed, ...Object.entries(rest).filter(([, value]) => value)];
  return new URLSearchParams(parts.map(([name, value]) => [name, String(value)])).toString();
}

export function updateUrl() {
  const [wanted, shown] = [urlHash(), location.hash.slice(1)];
  if (!boot.web || wanted === shown) return;
  // Back leads from a thread to its list, however many threads were stepped through.
  const isStep = wanted.includes("thread=") && shown.includes("thread=");
  history[isStep ? "replaceState" : "pushState"](
    null,
    "",
    wanted ? `#${wanted}` : location.pathname,
  );
}

export function followUrl() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { triage = "", thread, message: messageId } = given;
  const entries = Object.entries(DEFAULTS).map(([name, usual]) => [name, given[name] ?? usual]);
  const params = {
    ...Object.fromEntries(entries),
    offset: Math.max(0, parseInt(given.offset) || 0),
  };
  const isThere =
    list.page && Object.entries(list.params).every(([name, value]) => params[name] === value);
  if (!isThere) navigate(params);
  showPane(triage);
  const [inboxId, threadId] = thread?.split("/") ?? [];
  if (threadId) openThread({ inboxId, threadId, messageId });
  else closeThread();
  history.replaceState(null, "", urlHash() ? `#${urlHash()}` : location.pathname);
  redraw();
}
