// Going from place to place. In a browser the address follows, so Back and reload work.

import { boot } from "./boot.js";
import { redraw } from "./dom.js";
import { go, keyOf, list } from "./listing.js";
import { loadSenders } from "./newsletters.js";
import { placeOf } from "./places.js";
import { loadProfile } from "./profile.js";
import { closeThread, openThread, reader } from "./reading.js";

export const desk = {
  /** The triage pane that is shown, or "" outside triage. */
  pane: "",
  /** What is in the search box. */
  typed: "",
};

let lastFilter = "needs";

export function showsMail() {
  return desk.pane === "" || desk.pane === "mail";
}

/** @param {Partial<Where>} changes */
export function visit(changes) {
  closeThread();
  if (desk.pane) desk.pane = "mail";
  if (list.where.tab !== "search") lastFilter = list.where.tab;
  const loading = go({ query: "", since: "", ...changes });
  desk.typed = placeOf(list.where) ? "" : list.where.query;
  return loading;
}

/** @param {string} text */
export function search(text) {
  const query = text.trim();
  return visit(query ? { tab: "search", query } : { tab: lastFilter });
}

/** @param {string} inbox */
export function switchInbox(inbox) {
  closeThread();
  const loading = go({ inbox });
  return desk.pane === "newsletters" ? loadSenders() : loading;
}

/** @param {string} pane */
export function showPane(pane) {
  desk.pane = pane;
  if (!showsMail()) closeThread();
  if (pane === "newsletters") return loadSenders();
  if (pane === "rules") return loadProfile();
}

function address() {
  const { tab, query, inbox } = list.where;
  const thread = reader.open ? keyOf(reader.open.ref) : "";
  const parts = { tab: tab === "needs" ? "" : tab, query, inbox, triage: desk.pane, thread };
  return new URLSearchParams(Object.entries(parts).filter(([, value]) => value)).toString();
}

let isFollowing = false;

export function keepAddress() {
  const [wanted, shown] = [address(), location.hash.slice(1)];
  if (!boot.web || isFollowing || wanted === shown) return;
  // Back leads from a thread to its list, however many threads were stepped through.
  const isStep = wanted.includes("thread=") && shown.includes("thread=");
  history[isStep ? "replaceState" : "pushState"](
    null,
    "",
    wanted ? `#${wanted}` : location.pathname,
  );
}

export async function followAddress() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { tab = "needs", query = "", inbox = "", triage = "", thread } = given;
  const { where, page } = list;
  const isThere = page && where.tab === tab && where.query === query && where.inbox === inbox;
  const loading = isThere || visit({ tab, query, inbox });
  showPane(triage);
  if (thread) {
    isFollowing = true;
    await loading;
    isFollowing = false;
    const [inboxId, threadId] = thread.split("/");
    openThread({ inboxId, threadId });
  } else closeThread();
  history.replaceState(null, "", address() ? `#${address()}` : location.pathname);
  redraw();
}
