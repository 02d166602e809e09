// One thread, or one draft, in the list.

import { Draft } from "../composer/draft.js";
import { openFloating } from "../composer/floating.js";
import { openThread, reader } from "../reader/state.js";
import { avatar, button, icon, vipMark } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import {
  DAY,
  longTime,
  nameOf,
  pluralize,
  shortTime,
  subjectText,
  zone,
} from "../shared/format.js";
import { actionButtons, cancelReminder, toggleSelected } from "./actions.js";
import { briefContent, personOf } from "./brief_row.js";
import { reminderMark, sendButtons, sendMark } from "./marks.js";
import { keyOf, list, threadOf } from "./state.js";

// The row's own looks say these already.
const EVIDENT = /^(Unread|From a VIP|Labelled .*|Just now|.* ago)$/;
const MOST_TELLING = /^Asks (for your answer|you something)$/;

/** @type {WeakMap<Row, {state: string, tag: Tag}>} */
const drawn = new WeakMap();

/**
 * Every key press redraws the list, so an unchanged row returns the same tag, which is skipped.
 * @param {Row} row
 * @param {boolean} isCursor
 */
export function rowView(row, isCursor) {
  const isSelected = list.selected.has(keyOf(row));
  const isOpen = reader.open !== null && threadOf(reader.open.ref) === threadOf(row);
  const state = [isCursor, isSelected, isOpen, zone.name].join();
  if (drawn.get(row)?.state !== state) {
    drawn.set(row, { state, tag: draw(row, isCursor, isSelected, isOpen) });
  }
  return drawn.get(row)?.tag;
}

/**
 * @param {Row} row
 * @param {boolean} isCursor
 * @param {boolean} isSelected
 * @param {boolean} isOpen
 */
function draw(row, isCursor, isSelected, isOpen) {
  const key = keyOf(row);
  // Tab passes through the list by one row; j and k reach the others.
  const tabindex = isCursor ? 0 : -1;
  const subject = subjectText(row.subject);
  const states = { cursor: isCursor, unread: row.unread, selected: isSelected, opened: isOpen };
  return h(
    "li.row",
    {
      key,
      class: Object.entries({ ...states, hit: row.passage, item: row.section }).map(
        ([name, is]) => is && name,
      ),
    },
    h(
      "label.pick",
      {},
      avatar(row.section ? personOf(row) : (row.people[0] ?? row.from)),
      h("input", {
        type: "checkbox",
        "aria-label": `Select ${subject}`,
        tabindex,
        checked: isSelected,
        onclick: (/** @type {MouseEvent} */ event) => toggleSelected(row, event.shiftKey),
      }),
    ),
    h(
      "button.open",
      { tabindex, "aria-current": isOpen || null, onclick: () => showRow(row) },
      row.section ? briefContent(row) : content(row),
    ),
    buttons(row, tabindex),
  );
}

/** @param {Row} row */
export function showRow(row) {
  // A draft that is alone in its thread has nothing to read.
  const { draftId, inboxId, messageId, messageIds } = row;
  return draftId && messageIds.includes(messageId)
    ? openFloating(Draft.open(draftId, inboxId))
    : openThread(row);
}

/**
 * @param {Row} row
 * @param {number} tabindex
 */
function buttons(row, tabindex) {
  if (row.section) {
    const own = actionButtons([row], ["done", "snooze", "followUp"], { tabindex });
    return h(".shown-actions", {}, row.draftId ? sendButtons(row.send) : own);
  }
  if (list.params.tab === "snoozed" && row.reminder) {
    const label = row.reminder.kind === "snooze" ? "Unsnooze" : "Cancel";
    return h(
      ".shown-actions",
      {},
      button(label, () => cancelReminder(row), { class: "quiet", tabindex }),
    );
  }
  const isOwed = ["reply", "waiting"].includes(list.params.tab);
  const names = isOwed
    ? ["done", "archive", "snooze", "followUp", "star"]
    : ["archive", "trash", "read", "snooze", "star"];
  return h(".quick", {}, actionButtons([row], names, { tabindex: -1 }));
}

/** @param {Row} row */
function content(row) {
  const subject = subjectText(row.subject);
  const showsInbox = list.inboxes.length > 1 && !list.params.inbox;
  return [
    h(
      "span.who",
      {},
      row.unread && h("span.visually-hidden", {}, "Unread: "),
      h("b.clip", { dir: "auto" }, peopleText(row)),
      row.messageIds.length > 1 &&
        h(
          "span.soft",
          { title: pluralize(row.messageIds.length, "message") },
          row.messageIds.length,
        ),
      row.vip && vipMark(),
      row.send ? sendMark(row.send) : row.hasDraft && h("span.mark.danger", {}, "Draft"),
    ),
    h(
      "span.what",
      {},
      h(
        "span.topic",
        {},
        h("span.subject.clip", { dir: "auto" }, subject),
        row.labels.slice(0, 2).map(({ name }) => h("span.mark", {}, name)),
      ),
      h("span.snippet.clip", { dir: "auto" }, row.passage ? passageView(row) : row.snippet),
    ),
    h(
      "span.why",
      { title: row.reasons.join(" · ") },
      row.reminder
        ? reminderMark(row.reminder)
        : h(
            "span.reason.clip",
            { class: MOST_TELLING.test(reasonFor(row)) && "asks" },
            reasonFor(row),
          ),
      showsInbox && h("span.mark", {}, inboxMark(row)),
    ),
    h(
      "span.when",
      {},
      row.pending && statusIcon("sync", "On its way to the server"),
      row.hasAttachments && statusIcon("clip", "Has attachments"),
      row.starred && statusIcon("star", "Starred"),
      h("time", { title: longTime(row.date) }, shortTime(row.date)),
    ),
  ];
}

/**
 * The text around a search's best match, from just before the first of the words that were typed.
 * @param {Row} row
 */
function passageView({ passage, matchedIn }) {
  const words = list.params.query
    .replace(/(^|\s)(-|\w+:)("[^"]*"|\S*)/g, " ")
    .match(/[\p{L}\p{N}]{2,}/gu);
  const wanted = words?.filter((word) => word !== "OR" && word !== "AND").join("|");
  const pieces = wanted
    ? (passage ?? "").split(new RegExp(`(?<![a-z])((?:${wanted})[a-z]*)`, "iu"))
    : [passage ?? ""];
  if (pieces.length > 1) pieces[0] = pieces[0].replace(/^.{8,}\s(?=.{16,}$)/s, "…");
  return [
    matchedIn && h("span.mark.matched", { title: `Found in ${matchedIn}` }, matchedIn),
    pieces.map((piece, at) => (at % 2 ? h("mark", {}, piece) : piece)),
  ];
}

/** @param {DraftRow} draft */
export function draftRowView({ draftId, inboxId, to, subject, snippet, date, send }) {
  return h(
    "li.row",
    { key: draftId },
    h("span.pick", {}, avatar(to[0] ?? { name: "", address: "" })),
    h(
      "button.open",
      { onclick: () => openFloating(Draft.open(draftId, inboxId)) },
      h(
        "span.who",
        {},
        h("b.clip", {}, to.length ? `To ${to.map(nameOf).join(", ")}` : "No recipient"),
      ),
      h(
        "span.what",
        {},
        h("span.topic", {}, h("span.subject.clip", {}, subjectText(subject))),
        h("span.snippet.clip", {}, snippet),
      ),
      send && h("span.why", {}, sendMark(send, true)),
      h("span.when", {}, h("time", { title: longTime(date) }, shortTime(date))),
    ),
    list.params.tab !== "drafts" && h(".shown-actions", {}, sendButtons(send)),
  );
}

/**
 * @param {string} name
 * @param {string} title
 */
function statusIcon(name, title) {
  return h("span.sign", { key: name, role: "img", title, "aria-label": title }, icon(name));
}

/**
 * For an inbox that is named by its address, the half of it that no other inbox shares.
 * @param {Row} row
 */
function inboxMark({ inboxId }) {
  const name = list.inboxes.find((one) => one.inboxId === inboxId)?.name ?? "";
  const isAlone = (/** @type {string} */ half) =>
    list.inboxes.filter((one) => one.name.split("@").includes(half)).length === 1;
  return name.split("@").findLast(isAlone) ?? name;
}

/** @param {Row} row */
function peopleText({ people, outgoing, from }) {
  const short = (/** @type {Person} */ one) =>
    (one.name.split(", ").pop() || one.address).split(/[ @]/)[0];
  const names = people.length > 1 ? people.map(short).join(", ") : nameOf(people[0] ?? from);
  return outgoing && people.length ? `To ${names}` : names;
}

/** @param {Row} row */
function reasonFor({ reasons, outgoing, date, place }) {
  const { tab } = list.params;
  if (tab === "waiting")
    return `No answer for ${pluralize(Math.floor((Date.now() - Date.parse(date)) / DAY), "day")}`;
  if (tab === "search" && place !== "inbox")
    return outgoing ? "Sent" : { archive: "Archived", trash: "In the trash", spam: "Spam" }[place];
  const kind = reasons.find((one) => one === "Newsletter" || one === "Automated");
  const asks = reasons.find((one) => MOST_TELLING.test(one));
  return kind ?? asks ?? reasons.find((one) => !EVIDENT.test(one)) ?? reasons[0] ?? "In your inbox";
}
