// Formatting dates, sizes and names, in the browser's language and the user's time zone.

export const DAY = 86_400_000;
export const zone = { name: Intl.DateTimeFormat().resolvedOptions().timeZone };

/** @param {Intl.DateTimeFormatOptions} options */
function format(options) {
  /** @type {Record<string, Intl.DateTimeFormat>} */
  const byZone = {};
  return (/** @type {Date} */ date) =>
    (byZone[zone.name] ??= new Intl.DateTimeFormat(undefined, {
      ...options,
      timeZone: zone.name,
    })).format(date);
}
const clock = format({ hour: "numeric", minute: "2-digit" });
const day = format({ month: "short", day: "numeric" });
const year = format({ year: "numeric" });
const dayAndYear = format({ year: "numeric", month: "short", day: "numeric" });
const weekday = format({ weekday: "short", month: "short", day: "numeric" });

/** @param {string} iso */
export function shortTime(iso) {
  const [date, now] = [new Date(iso), new Date()];
  if (dayAndYear(date) === dayAndYear(now)) return clock(date);
  return year(date) === year(now) ? day(date) : dayAndYear(date);
}

/** @param {string | Date} time */
export function longDay(time) {
  const date = new Date(time);
  return Math.abs(+date - Date.now()) < 150 * DAY ? weekday(date) : dayAndYear(date);
}

/** @param {string | Date} time */
export function longTime(time) {
  return `${longDay(time)}, ${clock(new Date(time))}`;
}

/**
 * How many days ago a calendar day was, in the user's zone. Negative for a day to come.
 * @param {string} iso Only its date counts.
 */
export function daysSince(iso) {
  const today = new Intl.DateTimeFormat("en-CA", { timeZone: zone.name }).format(new Date());
  return Math.round((Date.parse(today) - Date.parse(iso.slice(0, 10))) / DAY);
}

/** @param {string} iso A calendar day, which is the same in every zone. */
export function calendarDay(iso) {
  return new Date(iso).toLocaleDateString(undefined, {
    weekday: "short",
    month: "short",
    day: "numeric",
    timeZone: "UTC",
  });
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

/**
 * A subject inside a sentence.
 * @param {string | null} subject
 */
export function quoted(subject) {
  const letters = [...subjectText(subject)];
  return `“${letters.length > 60 ? `${letters.slice(0, 59).join("")}…` : letters.join("")}”`;
}

/** @param {unknown} error */
export function errorText(error) {
  return error instanceof Error ? error.message : String(error);
}
