// The brief: what the user owes, waits for and has promised, what is due, and notices.

import { showPane } from "../inbox/router.js";
import { button, icon } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { describeActions } from "../triage/mail_rules.js";
import { list, sectionCount, showList } from "./state.js";

/** @type {Record<string, {name: string, icon: string, about: string}>} */
const SECTIONS = {
  owed: { name: "You owe", icon: "reply", about: "They asked, and you have not written since" },
  waiting: { name: "Waiting on", icon: "hourglass", about: "You asked, or they promised" },
  promised: {
    name: "Promised",
    icon: "pen",
    about: "You said that you would, and have not written since",
  },
  due: { name: "Due", icon: "clock", about: "Reminders, and what needs your decision" },
  notices: { name: "Notices", icon: "bell", about: "Automated mail that wants something done" },
};

/**
 * @param {Row[]} shown
 * @param {(row: Row) => Child} draw
 */
export function briefView(shown, draw) {
  const { section: only } = list.params;
  const sections = Object.keys(SECTIONS).filter((one) => (only ? one === only : sectionCount(one)));
  return h(
    ".rows.brief",
    { key: only, class: list.selected.size > 0 && "selecting" },
    h(".tallies", { role: "group", "aria-label": "Sections" }, Object.keys(SECTIONS).map(tally)),
    h(
      ".sections",
      { class: sections.length > 1 && "several" },
      sections.map((section) =>
        sectionView(section, shown.filter((row) => row.section === section).map(draw)),
      ),
    ),
  );
}

/** @param {string} section */
function tally(section) {
  const [count, isChosen] = [sectionCount(section), list.params.section === section];
  const onclick = () => showList({ section: isChosen ? "" : section });
  return h(
    "button.tally",
    { "aria-pressed": isChosen, class: !count && "none", onclick },
    h("b", {}, count.toLocaleString()),
    h("span", {}, SECTIONS[section].name),
  );
}

/**
 * @param {string} section
 * @param {Child[]} rows
 */
function sectionView(section, rows) {
  const { name, about, icon: sign } = SECTIONS[section];
  const items = [...rows, ...(section === "due" ? (list.page?.newRules ?? []).map(ruleView) : [])];
  const count = sectionCount(section);
  const hasMore = !list.params.section && count > items.length;
  return h(
    "section",
    { key: section, "aria-label": name },
    h(
      "header",
      {},
      icon(sign),
      h("h2", {}, name),
      h("span.soft.clip.gap", {}, about),
      hasMore &&
        button(`Show all ${count.toLocaleString()}`, () => showList({ section }), {
          class: "quiet",
        }),
    ),
    items.length ? h("ul", {}, items) : h("p.soft", {}, "Nothing is here."),
  );
}

/** @param {Rule} rule */
function ruleView(rule) {
  return h(
    "li.row.item",
    { key: rule.ruleId },
    h("span.pick", {}, h("span.avatar", { style: "--hue:270" }, icon("filter"))),
    h(
      "button.open",
      { onclick: () => showPane("rules") },
      h(
        "span.who",
        {},
        h("b.clip", {}, `${rule.madeBy} made a rule`),
        h("span.subject.clip", {}, rule.name),
      ),
      h("span.gist", {}, h("span.sentence", {}, `${rule.query} → ${describeActions(rule)}`)),
    ),
    h(
      ".shown-actions",
      {},
      button("Review", () => showPane("rules")),
    ),
  );
}
