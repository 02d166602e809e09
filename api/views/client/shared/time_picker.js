// The menu that picks a future time, for a snooze or a scheduled send.

import { button } from "./controls.js";
import { choose } from "./dialogs.js";
import { h, onEnter, withText } from "./dom.js";
import { DAY, longTime } from "./format.js";
import { fromWallClock, wallClock } from "./time_zone.js";

/**
 * @param {string} title
 * @param {Event} [cause]
 * @returns {Promise<Date | undefined>}
 */
export function chooseTime(title, cause) {
  const now = new Date();
  const wall = wallClock(now);
  const [hour, weekday] = [wall.getUTCHours(), wall.getUTCDay()];
  const at = (/** @type {number} */ days, /** @type {number} */ hours) =>
    fromWallClock(new Date(new Date(+wall + days * DAY).setUTCHours(hours, 0, 0, 0)));
  const [toSaturday, toMonday] = [6 - weekday, (8 - weekday) % 7 || 7];
  const choices = [
    { label: "In a few hours", value: at(0, hour + 3) },
    ...(hour < 15 ? [{ label: "This evening", value: at(0, 18) }] : []),
    { label: "Tomorrow", value: at(1, 8) },
    ...(toSaturday > 1 && toSaturday < 6
      ? [{ label: "This weekend", value: at(toSaturday, 8) }]
      : []),
    { label: "Next week", value: at(toMonday > 1 ? toMonday : 8, 8) },
  ];
  let typed = new Date(NaN);
  /** @param {(value: Date) => void} answer */
  const footer = (answer) =>
    h(
      ".own-time",
      {},
      h("input.field", {
        type: "datetime-local",
        "aria-label": "Another time",
        oninput: withText((text) => (typed = fromWallClock(new Date(`${text}Z`)))),
        onkeydown: onEnter(() => typed > now && answer(typed)),
      }),
      button("Set", () => answer(typed), { disabled: !(typed > now) }),
    );
  const hinted = choices.map((one) => ({ ...one, hint: longTime(one.value) }));
  return choose(title, hinted, { cause, footer });
}
