// A field of recipients as a list of entries. The server decides what is an address.

/** @param {string} typed */
export function entriesOf(typed) {
  const entries = typed.match(/(?:"[^"]*"|[^,;\n])+/g) ?? [];
  return entries.map((entry) => entry.trim()).filter(Boolean);
}

/** @param {string} entry */
export function addressOf(entry) {
  return (entry.match(/<([^<>]*)>$/)?.[1] ?? entry).toLowerCase();
}

/**
 * The entries of one field whose address is not in the other.
 * @param {string} typed
 * @param {string} others
 */
export function entriesNotIn(typed, others) {
  const known = new Set(entriesOf(others).map(addressOf));
  return entriesOf(typed).filter((entry) => !known.has(addressOf(entry)));
}

/** @param {Person} person */
export function entryFor({ name, address }) {
  const plain = name.replace(/["\\]/g, "");
  if (!plain) return address;
  return /^[\p{L}\p{N} ]+$/u.test(plain) ? `${plain} <${address}>` : `"${plain}" <${address}>`;
}
