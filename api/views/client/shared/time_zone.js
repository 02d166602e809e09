// The time zone that times are shown and typed in: the profile's, or else the browser's.

import { read, write } from "../host/host.js";
import { boot } from "./boot.js";
import { zone } from "./format.js";

const MINUTE = 60_000;

/** A profile that has no zone takes the browser's, so that agents and pages agree on "today". */
export async function loadTimeZone() {
  try {
    const { timeZone } = await read("get_triage_profile");
    if (timeZone)
      zone.name = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
    else if (boot.web) await write("update_triage_profile", { timeZone: zone.name });
  } catch {
    // The browser's own zone stays. A server that cannot be reached is reported by the view.
  }
}

/**
 * What a clock in the zone shows at that time, as the UTC fields of a date.
 * @param {Date} time
 */
export function wallClock(time) {
  const format = new Intl.DateTimeFormat("en", { timeZone: zone.name, timeZoneName: "longOffset" });
  const [, sign = "+", hours = 0, minutes = 0] =
    /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
  return new Date(+time + Number(`${sign}1`) * (+hours * 60 + +minutes) * MINUTE);
}

/**
 * The time at which a clock in the zone shows this. The second step is for daylight saving.
 * @param {Date} wall As `wallClock` gives it.
 */
export function fromWallClock(wall) {
  const step = (/** @type {Date} */ guess) => new Date(+guess + +wall - +wallClock(guess));
  return Number.isNaN(+wall) ? wall : step(step(wall));
}
