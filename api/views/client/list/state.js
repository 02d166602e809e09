// The list's state: its parameters, the server's last page, and optimistic updates on top of it.

import { read } from "../host/host.js";
import { afterDrawing, find, redraw } from "../shared/dom.js";
import { errorText, zone } from "../shared/format.js";

export const PAGE_SIZE = 50;
const OTHER_LISTS = ["search", "brief", "snoozed", "drafts", "scheduled", "approvals"];

export const list = {
  /** @type {ListParams} */
  params: {
    tab: "brief",
    section: "",
    query: "",
    inbox: "",
    offset: 0,
    sort: "date",
    searchSort: "date",
    since: "",
    timeZone: "",
  },
  /** @type {ThreadList | null} Null until this list has loaded. */
  page: null,
  /** @type {Label[]} */
  labels: [],
  /** @type {Inbox[]} */
  inboxes: [],
  /** @type {Record<string, number>} */
  counts: {},
  error: "",
  cursor: "",
  /** While a thread is open, rows that were read stay in place, so the list does not shift. */
  isReading: false,
  /** @type {Set<string>} */
  selected: new Set(),
};

/** @type {Set<OptimisticUpdate>} */
const updates = new Set();
/** @type {Set<string>} Rows that the user has touched. They keep their place when their rank changes. */
const pinned = new Set();
let loadCount = 0;
let newestShown = 0;

/** @param {{inboxId: string, threadId: string}} row */
export function threadOf(row) {
  return `${row.inboxId}/${row.threadId}`;
}

/**
 * A row's identity. In the brief, a thread can have a row in several sections.
 * @param {{inboxId: string, threadId: string, section?: string | null}} row
 */
export function keyOf(row) {
  return row.section ? `${threadOf(row)}/${row.section}` : threadOf(row);
}

export function rows() {
  let shown = list.page?.rows ?? [];
  for (const update of updates) shown = withUpdate(shown, update);
  return shown;
}

/** @param {string} tab */
export function countOf(tab) {
  // The count of the list that is shown always agrees with its rows.
  const counted = tab === list.params.tab && list.page?.rows.filter((row) => !row.lingers);
  return Math.max(0, (list.counts[tab] ?? 0) + (counted ? rows().length - counted.length : 0));
}

/** @param {string} section Of the brief. */
export function sectionCount(section) {
  const its = (/** @type {Row[]} */ some) => some.filter((row) => row.section === section).length;
  const counted = list.page?.rows.filter((row) => !row.lingers) ?? [];
  return (list.page?.sections[section] ?? 0) + its(rows()) - its(counted);
}

export function cursorRow() {
  const shown = rows();
  return shown.find((row) => keyOf(row) === list.cursor) ?? shown.at(0);
}

/** @param {Row | undefined} row */
export function moveCursor(row, { focus = true } = {}) {
  if (!row) return;
  list.cursor = keyOf(row);
  afterDrawing(() => {
    find(".row.cursor")?.scrollIntoView({ block: "nearest" });
    if (focus) find(".row.cursor .open")?.focus({ preventScroll: true });
  });
}

/** @param {Partial<ListParams>} changes */
export function showList(changes) {
  list.params = { ...list.params, offset: 0, ...changes };
  Object.assign(list, { page: null, error: "", cursor: "" });
  list.selected.clear();
  pinned.clear();
  for (const update of updates) if (update.hide || update.positions) updates.delete(update);
  newestShown = loadCount + 1;
  redraw();
  return loadList();
}

export async function loadList() {
  const { tab, section, timeZone, ...params } = list.params;
  const of = tab === "ranked" ? "ranking" : OTHER_LISTS.find((one) => one === tab);
  const args = { ...params, limit: PAGE_SIZE, timeZone: timeZone || zone.name };
  const loadNumber = ++loadCount;
  try {
    /** @type {ThreadList} */
    const page = await read("inbox_view_threads", {
      ...args,
      ...(of ? { of } : { filter: tab }),
      ...(section && { section }),
    });
    if (loadNumber < newestShown) return;
    newestShown = loadNumber;
    showPage(page, loadNumber);
    if (!page.rows.length && !page.drafts.length && params.offset) {
      const last = Math.floor(((page.total ?? params.offset) - 1) / PAGE_SIZE) * PAGE_SIZE;
      await showList({ offset: Math.max(0, Math.min(last, params.offset - PAGE_SIZE)) });
    }
  } catch (error) {
    if (loadNumber >= newestShown) list.error = errorText(error);
  }
}

/**
 * @param {ThreadList} page
 * @param {number} loadNumber
 */
function showPage(page, loadNumber) {
  const before = rows();
  for (const update of updates)
    if ((update.acceptedAt ?? Infinity) < loadNumber) updates.delete(update);
  list.page = { ...page, rows: withPinned(page.rows, before) };
  Object.assign(list, {
    counts: page.counts,
    labels: page.labels,
    inboxes: page.inboxes,
    error: "",
  });
  // A model may have named the inbox by its name or address.
  const named = list.params.inbox.toLowerCase();
  const inbox = page.inboxes.find((one) => [one.name.toLowerCase(), one.address].includes(named));
  if (inbox) list.params.inbox = inbox.inboxId;
  const present = new Set(rows().map(keyOf));
  for (const key of list.selected) if (!present.has(key)) list.selected.delete(key);
  // The cursor stays on its row, so that a key press never acts on mail that has just arrived.
  if (!present.has(list.cursor)) cursorToNeighbour(before);
}

/** @param {Row[]} before The rows while the cursor's was among them. */
function cursorToNeighbour(before) {
  const row = neighbour(before, list.cursor) ?? rows().at(0);
  list.cursor = row ? keyOf(row) : "";
}

/**
 * The row after one that has left the list, or else the one before it.
 * @param {Row[]} before
 * @param {string} key
 */
export function neighbour(before, key) {
  const at = before.findIndex((row) => keyOf(row) === key);
  const present = new Set(rows().map(keyOf));
  const stays = (/** @type {Row} */ row) => present.has(keyOf(row));
  return at < 0 ? undefined : (before.slice(at).find(stays) ?? before.slice(0, at).findLast(stays));
}

/** Drops the rows that stayed only because a thread was open. */
export function stopReading() {
  const before = rows();
  list.isReading = false;
  if (list.page) list.page = { ...list.page, rows: list.page.rows.filter((row) => !row.lingers) };
  if (!rows().some((row) => keyOf(row) === list.cursor)) cursorToNeighbour(before);
}

/**
 * Keeps pinned rows where they were: reading a thread lowers its rank or ends its match.
 * @param {Row[]} fresh
 * @param {Row[]} before
 */
function withPinned(fresh, before) {
  const isRanked = ["ranked", "brief"].includes(list.params.tab) || list.params.sort === "score";
  const result = [...fresh];
  const indexOf = (/** @type {Row} */ row) => result.findIndex((one) => keyOf(one) === keyOf(row));
  for (let at = before.length - 1; at >= 0; at--) {
    const position = pinned.has(keyOf(before[at])) ? indexOf(before[at]) : null;
    if (position === null || (position >= 0 ? !isRanked : !list.isReading)) continue;
    const [row] =
      position >= 0
        ? result.splice(position, 1)
        : [{ ...before[at], pending: false, lingers: true }];
    const next = before
      .slice(at + 1)
      .map(indexOf)
      .find((one) => one >= 0);
    result.splice(next ?? result.length, 0, row);
  }
  return result;
}

/** @param {Row} row */
export function pin(row) {
  pinned.add(keyOf(row));
}

/**
 * Shows an update until `outcome` fails or a page from the server includes it.
 * @template T
 * @param {OptimisticUpdate} update
 * @param {Promise<T>} outcome
 */
export async function showOptimistically(update, outcome) {
  updates.add(update);
  redraw();
  try {
    const result = await outcome;
    update.acceptedAt = loadCount;
    loadList();
    return result;
  } catch (error) {
    updates.delete(update);
    throw error;
  }
}

/**
 * @param {Row[]} shown
 * @param {OptimisticUpdate} update
 */
function withUpdate(shown, { rows: chosen, patch, hide, positions }) {
  const threads = new Set(chosen.map(threadOf));
  const result = shown.flatMap((row) => {
    if (!threads.has(threadOf(row))) return row;
    return hide?.(row) ? [] : { ...row, ...patch?.(row) };
  });
  const present = new Set(shown.map(keyOf));
  positions?.forEach((at, n) => {
    if (at >= 0 && !present.has(keyOf(chosen[n]))) result.splice(at, 0, chosen[n]);
  });
  return result;
}
