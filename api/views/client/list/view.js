// Drawing the list: its toolbar, its rows and its empty states.

import { newRule } from "../inbox/router.js";
import {
  button,
  emptyState,
  errorState,
  icon,
  iconButton,
  notice,
  skeleton,
} from "../shared/controls.js";
import { choose } from "../shared/dialogs.js";
import { h } from "../shared/dom.js";
import { longDay, pluralize } from "../shared/format.js";
import { connectGmail } from "../shared/links.js";
import { actionBar, selectAll, targets } from "./actions.js";
import { briefView } from "./brief.js";
import { FILTERS, namedListOf } from "./named_lists.js";
import { draftRowView, rowView } from "./row.js";
import { PAGE_SIZE, countOf, cursorRow, keyOf, list, rows, showList } from "./state.js";

const SORTS = [
  { label: "Newest first", value: "date" },
  { label: "Most important first", value: "score" },
];
const SEARCH_SORTS = { date: "Newest", relevance: "Best match" };

export function listView() {
  const shown = rows();
  return h("section.list", { "aria-label": "Threads" }, bar(shown), nearNote(), content(shown));
}

/** @param {Row[]} shown */
function bar(shown) {
  const { size } = list.selected;
  const { tab, query, since } = list.params;
  const all = h("input", {
    type: "checkbox",
    "aria-label": "Select all",
    disabled: !shown.length,
    checked: size > 0 && size === shown.length,
    indeterminate: size > 0 && size < shown.length,
    onclick: () => selectAll(!size),
  });
  if (size) {
    const count = h("span.soft.chosen", { role: "status" }, size, h("span.range", {}, " selected"));
    return h(".bar", {}, h("label.all", {}, all), actionBar(targets()), h("span.gap"), count);
  }
  const narrowedBy = (tab === "ranked" && query) || (since && `since ${since}`);
  return h(
    ".bar",
    {},
    h("label.all", {}, all),
    h("h1.clip", {}, namedListOf(list.params)?.name ?? "Search results"),
    tab === "brief" && h("span.soft.today", {}, longDay(new Date())),
    narrowedBy &&
      button(
        [h("span.clip", {}, narrowedBy), icon("close")],
        () => showList({ query: "", since: "" }),
        {
          class: "quiet narrowed",
          title: "Show all",
        },
      ),
    h("span.gap"),
    !["ranked", "brief"].includes(tab) && FILTERS.some((one) => one.tab === tab) && sortButton(),
    !namedListOf(list.params) && searchSortSwitch(),
    !namedListOf(list.params) &&
      iconButton("filter", "Make a rule from this search", () => newRule(query), {
        class: "if-roomy",
      }),
    pager(shown.length + (list.page?.drafts.length ?? 0)),
  );
}

function searchSortSwitch() {
  const option = (/** @type {string[]} */ [searchSort, name]) =>
    h(
      "button",
      {
        "aria-pressed": searchSort === list.params.searchSort,
        onclick: () => showList({ searchSort }),
      },
      name,
    );
  return h(
    ".segments",
    { role: "group", "aria-label": "Sort" },
    Object.entries(SEARCH_SORTS).map(option),
  );
}

function nearNote() {
  return (
    list.page?.isNear && notice("plain", "No mail has all of these words. These come closest.")
  );
}

function sortButton() {
  const { sort } = list.params;
  const pick = async (/** @type {Event} */ cause) => {
    const choices = SORTS.map((one) => ({ ...one, checked: one.value === sort }));
    const chosen = await choose("Sort", choices, { cause });
    if (chosen) await showList({ sort: chosen });
  };
  return button([sort === "date" ? "Newest" : "Important", icon("down")], pick, {
    class: "quiet",
    title: "Sort",
  });
}

/** @param {number} count Of the rows on this page. */
function pager(count) {
  const {
    page,
    params: { tab, offset, query },
  } = list;
  if (!page || !count) return null;
  const { nextOffset } = page;
  const total = query || tab === "brief" || tab === "drafts" ? page.total : countOf(tab);
  if (!offset && nextOffset === null) {
    return tab === "search" && h("span.soft.range", {}, pluralize(count, "thread"));
  }
  const end = offset + count;
  return [
    h("span.soft.range", {}, `${offset + 1}–${end}${total ? ` of ${total.toLocaleString()}` : ""}`),
    iconButton(
      "left",
      "Previous page",
      () => showList({ offset: Math.max(0, offset - PAGE_SIZE) }),
      {
        disabled: !offset,
      },
    ),
    iconButton("right", "Next page", () => showList({ offset: nextOffset ?? 0 }), {
      disabled: nextOffset === null,
    }),
  ];
}

/** @param {Row[]} shown */
function content(shown) {
  const { page, params, error } = list;
  if (!page)
    return error ? errorState("This list cannot be shown", error, () => showList({})) : skeleton(9);
  const cursor = cursorRow();
  const draw = (/** @type {Row} */ row) => rowView(row, !!cursor && keyOf(row) === keyOf(cursor));
  if (params.tab === "brief" && (params.section || countOf("brief"))) return briefView(shown, draw);
  const items = [...page.drafts.map(draftRowView), ...shown.map(draw)];
  if (items.length) return h("ul.rows", { class: list.selected.size > 0 && "selecting" }, items);
  if (!list.inboxes.length) {
    const connect = button("Connect Gmail", () => connectGmail(), { class: "primary" });
    return emptyState(
      "inbox",
      "No inbox yet",
      "Connect Gmail, or another provider in Settings. Its mail appears here as it syncs.",
      connect,
    );
  }
  if (page.nextOffset !== null) return skeleton(9);
  if (!page.complete)
    return emptyState("sync", "Nothing here so far", "Some mail has not been synced yet.");
  const named = namedListOf(params);
  if (!named)
    return emptyState(
      "search",
      "No mail matches",
      "Try fewer words, or from:, subject: and has:attachment.",
    );
  return FILTERS.includes(named)
    ? emptyState("done", "All clear", named.empty)
    : emptyState(named.icon, "Nothing here", named.empty);
}
