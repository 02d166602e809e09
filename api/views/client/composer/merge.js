// Joining two edits of one field, the person's and someone else's, so that neither is lost.

import { entriesNotIn } from "./addresses.js";
import { blocksOf, textOf } from "./rich_text.js";

/**
 * Null if the two clash, and the person must choose.
 * @param {Field} name
 * @param {{base: string, mine: string, theirs: string}} versions
 */
export function merged(name, { base, mine, theirs }) {
  if (name === "from") return mine;
  if (name === "subject") return null;
  if (name === "body") return mergedBody(base, mine, theirs);
  const removed = entriesNotIn(base, theirs).join(", ");
  // Theirs go first, as the person may be typing at the end.
  const kept = removed ? entriesNotIn(mine, removed).join(", ") : mine;
  return [...entriesNotIn(theirs, `${base},${mine}`), kept].filter(Boolean).join(", ");
}

/**
 * Both versions, one after the other. The lines that they share at either end come once.
 * @param {Field} name
 * @param {string} mine
 * @param {string} theirs
 */
export function combined(name, mine, theirs) {
  if (name !== "body") return `${mine} / ${theirs}`;
  const [ours, others] = [blocksOf(mine), blocksOf(theirs)];
  const { end, added } = changeOf(ours, others);
  return ours.toSpliced(end, 0, ...added).join("");
}

/**
 * Edits of different lines are both applied.
 * @param {string} base
 * @param {string} mine
 * @param {string} theirs
 */
function mergedBody(base, mine, theirs) {
  const [before, ours, others] = [base, mine, theirs].map(blocksOf);
  const [own, other] = [changeOf(before, ours), changeOf(before, others)];
  const count = other.end - other.start;
  if (!count && !other.added.length) return null; // They changed only the formatting.
  const isAfter = other.start >= own.end && other.start > own.start;
  const isBefore = other.end <= own.start && other.start < own.start;
  if (!isAfter && !isBefore) return null;
  const shift = isAfter ? ours.length - before.length : 0;
  return ours.toSpliced(other.start + shift, count, ...other.added).join("");
}

/**
 * The one stretch of `before` whose words differ, and what stands in its place.
 * @param {string[]} before
 * @param {string[]} after
 */
function changeOf(before, after) {
  const words = (/** @type {string} */ html) => textOf(html).trim().replace(/\s+/g, " ");
  const [old, fresh] = [before.map(words), after.map(words)];
  const most = Math.min(old.length, fresh.length);
  let [start, tail] = [0, 0];
  while (start < most && old[start] === fresh[start]) start++;
  while (start + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  return { start, end: old.length - tail, added: after.slice(start, after.length - tail) };
}
