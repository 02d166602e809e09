// The list's state: where we are, what the server last said, and the guesses laid over that.

import { afterDrawing, find, redraw } from "./dom.js";
import { read } from "./host.js";
import { TIME_ZONE, reasonOf } from "./words.js";

export const PAGE_SIZE = 50;
const PINNED_FOR = 60_000;

export const list = {
  /** @type {Where} */
  where: { tab: "needs", query: "", inbox: "", offset: 0, sort: "date", since: "", timeZone: "" },
  /** @type {ThreadList | null} Null until this place has loaded. */
  page: null,
  /** @type {DraftEntry[]} */
  drafts: [],
  /** @type {Inbox[]} */
  inboxes: [],
  /** @type {Record<string, number>} */
  counts: {},
  error: "",
  cursor: "",
  /** @type {Set<string>} */
  selected: new Set(),
};

/** @type {Set<Guess>} */
const guesses = new Set();
/** @type {Map<string, number>} Rows that stay a while after leaving the filter, as by being read. */
const pinned = new Map();
let loads = 0;
let newestShown = 0;

/** @param {{inboxId: string, threadId: string}} row */
export function keyOf(row) {
  return `${row.inboxId}/${row.threadId}`;
}

export function rows() {
  let shown = list.page?.rows ?? [];
  for (const guess of guesses) shown = laidOver(shown, guess);
  return shown;
}

/** @param {string} tab */
export function countOf(tab) {
  const guessed = tab === list.where.tab && list.page ? rows().length - list.page.rows.length : 0;
  return Math.max(0, (list.counts[tab] ?? 0) + guessed);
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

/** @param {Partial<Where>} changes */
export function go(changes) {
  list.where = { ...list.where, offset: 0, ...changes };
  Object.assign(list, { page: null, error: "", cursor: "" });
  list.selected.clear();
  pinned.clear();
  for (const guess of guesses) if (guess.hide || guess.places) guesses.delete(guess);
  newestShown = loads + 1;
  redraw();
  return load();
}

export async function load() {
  const { tab, query, timeZone, ...where } = list.where;
  const of = { ranked: "ranking", search: "search", drafts: "drafts" }[tab];
  const asked = { ...where, query, limit: PAGE_SIZE, timeZone: timeZone || TIME_ZONE };
  const number = ++loads;
  try {
    const [page, drafts] = await Promise.all([
      read("inbox_view_threads", {
        ...asked,
        ...(of ? of !== "drafts" && { of } : { filter: tab }),
      }),
      of === "drafts" && read("gmail_list_drafts", { inbox: where.inbox, limit: PAGE_SIZE }),
    ]);
    if (number < newestShown) return;
    newestShown = number;
    if (drafts) list.drafts = drafts.drafts;
    adopt(drafts ? { ...page, rows: [], nextOffset: null } : page, number);
    if (!page.rows.length && where.offset)
      await go({ offset: Math.max(0, where.offset - PAGE_SIZE) });
  } catch (error) {
    if (number >= newestShown) list.error = reasonOf(error);
  }
}

/**
 * @param {ThreadList} page
 * @param {number} number
 */
function adopt(page, number) {
  const before = rows();
  for (const guess of guesses) if ((guess.settledAt ?? Infinity) < number) guesses.delete(guess);
  for (const [key, since] of pinned) {
    if (Date.now() - since > PINNED_FOR && key !== list.cursor) pinned.delete(key);
  }
  list.page = { ...page, rows: withPinned(page.rows, before) };
  Object.assign(list, { counts: page.counts, inboxes: page.inboxes, error: "" });
  // A model may have named the inbox by its name or address.
  const named = list.where.inbox.toLowerCase();
  const inbox = page.inboxes.find((one) => [one.name.toLowerCase(), one.address].includes(named));
  if (inbox) list.where.inbox = inbox.inboxId;
  const present = new Set(rows().map(keyOf));
  for (const key of list.selected) if (!present.has(key)) list.selected.delete(key);
  // The cursor holds on to its row, so that mail which arrives does not slip under a key.
  const row = cursorRow();
  if (row) list.cursor = keyOf(row);
}

/**
 * Reading a thread lowers its rank or takes it out of a filter, and it must not jump for that.
 * @param {Row[]} fresh
 * @param {Row[]} before
 */
function withPinned(fresh, before) {
  const isRanked = list.where.tab === "ranked" || list.where.sort === "score";
  const result = [...fresh];
  const placeOf = (/** @type {Row} */ row) => result.findIndex((one) => keyOf(one) === keyOf(row));
  for (let at = before.length - 1; at >= 0; at--) {
    const place = pinned.has(keyOf(before[at])) ? placeOf(before[at]) : null;
    if (place === null || (place >= 0 && !isRanked)) continue;
    const [row] = place >= 0 ? result.splice(place, 1) : [{ ...before[at], pending: false }];
    const next = before
      .slice(at + 1)
      .map(placeOf)
      .find((one) => one >= 0);
    result.splice(next ?? result.length, 0, row);
  }
  return result;
}

/** @param {Row} row */
export function pin(row) {
  pinned.set(keyOf(row), Date.now());
}

/**
 * Show a change now. It goes if `outcome` fails, and else once the server's list has it.
 * @template T
 * @param {Guess} guess
 * @param {Promise<T>} outcome
 */
export async function presume(guess, outcome) {
  guesses.add(guess);
  redraw();
  try {
    const result = await outcome;
    guess.settledAt = loads;
    load();
    return result;
  } catch (error) {
    guesses.delete(guess);
    throw error;
  }
}

/**
 * @param {Row[]} shown
 * @param {Guess} guess
 */
function laidOver(shown, { rows: chosen, patch, hide, places }) {
  const keys = new Set(chosen.map(keyOf));
  if (hide) return shown.filter((row) => !keys.has(keyOf(row)));
  const result = shown.map((row) => (keys.has(keyOf(row)) ? { ...row, ...patch?.(row) } : row));
  const present = new Set(shown.map(keyOf));
  places?.forEach((at, n) => {
    if (at >= 0 && !present.has(keyOf(chosen[n]))) result.splice(at, 0, chosen[n]);
  });
  return result;
}
