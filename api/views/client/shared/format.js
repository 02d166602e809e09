// Formatting dates, sizes and names, in the browser's language and time zone.

export const DAY = 86_400_000;
export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {Intl.DateTimeFormatOptions} options */
const format = (options) => new Intl.DateTimeFormat(undefined, options).format;
const clock = format({ hour: "numeric", minute: "2-digit" });
const day = format({ month: "short", day: "numeric" });
const dayAndYear = format({ year: "numeric", month: "short", day: "numeric" });
const weekday = format({ weekday: "short", month: "short", day: "numeric" });

/** @param {string} iso */
export function shortTime(iso) {
  const [date, now] = [new Date(iso), new Date()];
  if (date.toDateString() === now.toDateString()) return clock(date);
  return date.getFullYear() === now.getFullYear() ? day(date) : dayAndYear(date);
}

/** @param {string | Date} time */
export function longTime(time) {
  const date = new Date(time);
  const isThisYear = date.getFullYear() === new Date().getFullYear();
  return `${isThisYear ? weekday(date) : dayAndYear(date)}, ${clock(date)}`;
}

/** @param {number} bytes */
export function fileSize(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function pluralize(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Person} person */
export function nameOf(person) {
  return person.name || person.address || "Unknown sender";
}

/** @param {Person} person */
export function nameAndAddress(person) {
  return person.name ? `${person.name} <${person.address}>` : person.address;
}

/** @param {string | null} subject */
export function subjectText(subject) {
  return subject || "(no subject)";
}

/** @param {unknown} error */
export function errorText(error) {
  return error instanceof Error ? error.message : String(error);
}
