// A row of the brief: the person, the sentence that asks or promises, and the day that it names.

import { icon, vipMark } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import {
  calendarDay,
  daysSince,
  longTime,
  nameOf,
  shortTime,
  subjectText,
} from "../shared/format.js";
import { reminderMark, sendMark } from "./marks.js";

/** @param {Row} row */
export function personOf({ fromMe, to, from }) {
  return (fromMe && to[0]) || from;
}

/** @param {Row} row */
export function briefContent(row) {
  const { section, note, ask, snippet, fromMe, to } = row;
  const isRemark = section === "due" || row.bounced;
  const sentence = (!isRemark && note) || (ask !== row.subject && ask);
  const names = fromMe && to.length ? `To ${to.map(nameOf).join(", ")}` : nameOf(row.from);
  return [
    h(
      "span.who",
      {},
      row.unread && h("span.visually-hidden", {}, "Unread: "),
      h("b.clip", { dir: "auto" }, names),
      row.vip && vipMark(),
      h("span.subject.clip", { dir: "auto" }, subjectText(row.subject)),
      h("time", { title: longTime(row.date) }, shortTime(row.date)),
    ),
    h(
      "span.gist",
      {},
      h("span.sentence", { dir: "auto" }, sentence ? h("q", {}, sentence) : snippet),
      h(
        "span.marks",
        {},
        row.dueAt && dueMark(row.dueAt),
        row.send ? sendMark(row.send, true) : row.hasDraft && h("span.mark.danger", {}, "Draft"),
        isRemark &&
          !row.draftId &&
          h(
            "span.mark.whole",
            { class: row.bounced ? "danger" : "warn" },
            note?.replace(/\.$/, ""),
          ),
        row.reminder && reminderMark(row.reminder),
      ),
    ),
  ];
}

/** @param {string} dueAt */
function dueMark(dueAt) {
  const late = daysSince(dueAt);
  const day = { 1: "yesterday", 0: "today", "-1": "tomorrow" }[late] ?? calendarDay(dueAt);
  const tone = late > 0 ? "danger" : late > -2 && "warn";
  return h(
    "span.mark.whole.due",
    { class: tone },
    icon("calendar"),
    `${late > 0 ? "Was due" : "Due"} ${day}`,
  );
}
