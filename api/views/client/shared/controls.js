// Buttons, icons, avatars, notices, and the loading, empty and error states.

import { h } from "./dom.js";
import { fileSize } from "./format.js";

const RING = "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17z";

/** @type {Record<string, string>} */
const ICONS = {
  alert: `${RING}M12 8v4.5M12 16v.01`,
  archive: "M3.5 5h17v4h-17zM5 9v10h14V9M10 13h4",
  back: "M19 12H5M11 6l-6 6 6 6",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l1.5 2h-15zM10.5 21h3",
  bold: "M7.5 5h5.5a3.3 3.3 0 0 1 0 6.6H7.5zM7.5 11.6h6.3a3.7 3.7 0 0 1 0 7.4H7.5z",
  bullets: "M9.5 7h10M9.5 12h10M9.5 17h10M5 6.7v.6M5 11.7v.6M5 16.7v.6",
  calendar: "M4 6h16v14H4zM4 10.5h16M8.5 3.5v4M15.5 3.5v4",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clip: "M18.5 11.5l-6.6 6.6a4.2 4.2 0 0 1-6-6l7.4-7.4a2.8 2.8 0 0 1 4 4l-7.2 7.2a1.4 1.4 0 0 1-2-2l6-6",
  clock: `${RING}M12 7.5V12l3 2`,
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  crown: "M4 8l4.5 4L12 5.5l3.5 6.5L20 8l-1.5 10h-13z",
  done: `${RING}M8.5 12.2l2.5 2.5 4.5-5`,
  down: "M7 10l5 5 5-5",
  expand: "M14 4.5h5.5V10M10 19.5H4.5V14M19 5l-5 5M5 19l5-5",
  file: "M6 3.5h8l4.5 4.5v12.5H6zM13.5 4v4.5H18",
  filter: "M4 5.5h16l-6 7.5v5l-4 2v-7z",
  flag: "M6 21V4M6 5h12l-2.5 4 2.5 4H6",
  forward: "M15 7l5 5-5 5M20 12H9a5 5 0 0 0-5 5v1",
  hourglass: "M6.5 4h11M6.5 20h11M8 4v3.5l8 9V20M16 4v3.5l-8 9V20",
  image: "M4 5h16v14H4zM4 16l5-5 4.5 4.5L16 13l4 4M15.5 9v.01",
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h4.5l1.2 2.5h4.6l1.2-2.5H20",
  italic: "M10 5h8M6 19h8M14 5l-4 14",
  label: "M4 6h11.5l5 6-5 6H4z",
  left: "M14.5 6.5L9 12l5.5 5.5",
  link: "M10 8H7.5a4 4 0 0 0 0 8H10M14 8h2.5a4 4 0 0 1 0 8H14M8.5 12h7",
  menu: "M4.5 7h15M4.5 12h15M4.5 17h15",
  more: "M5.5 11.5v1M12 11.5v1M18.5 11.5v1",
  news: "M4.5 5h15v14h-15zM8 9h8M8 12.2h8M8 15.4h4.5",
  numbers: "M11 7h8.5M11 12h8.5M11 17h8.5M4.5 6l1.5-1v5M4.3 14.6c.6-1.3 3-.9 2.6.7L4.3 18.5h3",
  pen: "M4.5 19.5l1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5",
  plus: "M12 5.5v13M5.5 12h13",
  rank: "M5 7h14M5 12h9.5M5 17h5",
  read: "M3.5 10L12 4l8.5 6v9.5h-17zM4 10.5l8 5.5 8-5.5",
  reply: "M9 7l-5 5 5 5M4 12h11a5 5 0 0 1 5 5v1",
  replyAll: "M7.5 7l-5 5 5 5M12.5 7l-5 5 5 5M8 12h8.5a5 5 0 0 1 5 5v1",
  right: "M9.5 6.5L15 12l-5.5 5.5",
  search: "M10.5 4.5a6 6 0 1 0 0 12 6 6 0 0 0 0-12zM15 15l4.5 4.5",
  send: "M20 4L4 10.5l6.5 3 3 6.5zM20 4l-9.5 9.5",
  shrink: "M19.5 10H14V4.5M4.5 14H10v5.5M14 10l5.5-5.5M10 14l-5.5 5.5",
  spam: "M8.5 3.5h7l5 5v7l-5 5h-7l-5-5v-7zM12 8v4.5M12 16v.01",
  spark: "M12 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2z",
  star: "M12 4l2.5 5.2 5.7.8-4.1 4 1 5.7-5.1-2.7-5.1 2.7 1-5.7-4.1-4 5.7-.8z",
  sun: "M12 8.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM12 3v2M12 19v2M3 12h2M19 12h2M5.6 5.6L7 7M17 17l1.4 1.4M5.6 18.4L7 17M17 7l1.4-1.4",
  sync: "M19 10a7.2 7.2 0 0 0-13.5-1M5 5v4.5h4.5M5 14a7.2 7.2 0 0 0 13.5 1M19 19v-4.5h-4.5",
  timed:
    "M20 4L4 10.5l6.5 3zM20 4l-2.2 6M16.5 12.5a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM16.5 14.8v1.9l1.2.8",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 12.5h9.4L17.5 7M10.3 11v5M13.7 11v5",
  unread: "M3.5 6h17v12.5h-17zM4 7l8 6 8-6",
  up: "M7 14l5-5 5 5",
};

/** @param {string} name */
export function icon(name) {
  const props = { key: name, class: name + "-icon", viewBox: "0 0 24 24", "aria-hidden": true };
  return h("svg.icon", props, h("path", { d: ICONS[name] }));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Json} [props] `keys` is the shortcut, for the tooltip.
 */
export function iconButton(name, label, onclick, { keys, ...props } = {}) {
  const title = keys ? `${label} (${keys})` : label;
  return h("button.tool", { "aria-label": label, title, onclick, ...props }, icon(name));
}

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Json} [props]
 */
export function button(label, onclick, props = {}) {
  return h("button.button", { onclick, ...props }, label);
}

/** @param {Person} person */
export function avatar({ name, address }) {
  const isNamed = name && !name.includes("@");
  const words = (isNamed ? name : address.split("@")[0]).match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  const ends = isNamed && words.length > 1 ? [words[0], words[words.length - 1]] : [words[0]];
  const letters = ends.map((word) => [...word][0].toUpperCase());
  const hue = [...address].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return h("span.avatar", { style: `--hue:${hue}`, "aria-hidden": true }, letters.join(""));
}

/**
 * @param {string} name
 * @param {number} size
 */
export function fileLabel(name, size) {
  return [icon("file"), h("span.clip", {}, name), h("span.soft", {}, fileSize(size))];
}

export function vipMark() {
  return h("span.mark.vip", {}, "VIP");
}

/**
 * @param {string} name
 * @param {string} title
 * @param {string} text
 * @param {Child} [action]
 */
export function emptyState(name, title, text, action) {
  return h(
    ".empty-state",
    { key: title, role: name === "alert" ? "alert" : "status", "data-icon": name },
    h("span.badge", {}, icon(name)),
    h("h2", {}, title),
    h("p", {}, text),
    action,
  );
}

/**
 * @param {string} title
 * @param {string} reason
 * @param {() => unknown} retry
 */
export function errorState(title, reason, retry) {
  return emptyState("alert", title, reason, button("Try again", retry));
}

/** @param {number} count */
export function skeleton(count) {
  const row = (/** @type {number} */ at) =>
    h(
      ".skeleton-row",
      { style: `--length:${45 + ((at * 37) % 40)}%;opacity:${1 - at / count}` },
      h("i"),
    );
  const rows = Array.from({ length: count }, (_, at) => row(at));
  return h(".skeleton", { role: "status", "aria-label": "Loading" }, rows);
}

/**
 * @param {"warn" | "danger" | "plain"} tone
 * @param {Child} text
 * @param {Child[]} actions
 */
export function notice(tone, text, ...actions) {
  const props = { class: tone, role: tone === "danger" ? "alert" : "status" };
  return h(".notice", props, icon("alert"), h("span", {}, text), actions);
}
