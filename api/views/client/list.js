// Drawing the list: its bar, its rows, and what stands in for them.

import { ALL_ACTIONS, actionButtons, selectAll, targets } from "./commands.js";
import { blank, button, failure, icon, iconButton, skeleton } from "./controls.js";
import { choose } from "./dialogs.js";
import { h } from "./dom.js";
import { connectGmail } from "./links.js";
import { PAGE_SIZE, countOf, cursorRow, go, keyOf, list, rows } from "./listing.js";
import { FILTERS, placeOf } from "./places.js";
import { draftRowView, rowView } from "./row.js";
import { counted } from "./words.js";

const SORTS = [
  { label: "Newest first", value: "date" },
  { label: "Most important first", value: "score" },
];

export function listView() {
  const shown = rows();
  return h("section.list", { "aria-label": "Threads" }, bar(shown), content(shown));
}

/** @param {Row[]} shown */
function bar(shown) {
  const { size } = list.selected;
  const { tab, query, since } = list.where;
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
    return h(
      ".bar",
      {},
      h("label.all", {}, all),
      actionButtons(targets(), ALL_ACTIONS),
      h("span.gap"),
      count,
    );
  }
  const narrowed = (tab === "ranked" && query) || (since && `since ${since}`);
  return h(
    ".bar",
    {},
    h("label.all", {}, all),
    h("h1.clip", {}, placeOf(list.where)?.name ?? "Search results"),
    narrowed &&
      button([h("span.clip", {}, narrowed), icon("close")], () => go({ query: "", since: "" }), {
        class: "quiet narrowed",
        title: "Show all",
      }),
    h("span.gap"),
    tab !== "ranked" && FILTERS.some((one) => one.tab === tab) && sorter(),
    pager(shown),
  );
}

function sorter() {
  const { sort } = list.where;
  const pick = async (/** @type {Event} */ cause) => {
    const choices = SORTS.map((one) => ({ ...one, checked: one.value === sort }));
    const chosen = await choose("Sort", choices, { cause });
    if (chosen) await go({ sort: chosen });
  };
  return button([sort === "date" ? "Newest" : "Important", icon("down")], pick, {
    class: "quiet",
    title: "Sort",
  });
}

/** @param {Row[]} shown */
function pager(shown) {
  const {
    page,
    where: { tab, offset, query },
  } = list;
  if (!page || !shown.length) return null;
  const { nextOffset } = page;
  const total = query ? page.total : countOf(tab);
  if (!offset && nextOffset === null) {
    return tab === "search" && h("span.soft.range", {}, counted(shown.length, "thread"));
  }
  // A search is paged by message, and its rows are threads.
  const end = nextOffset ?? total ?? offset + shown.length;
  return [
    h("span.soft.range", {}, `${offset + 1}–${end}${total ? ` of ${total.toLocaleString()}` : ""}`),
    iconButton("left", "Previous page", () => go({ offset: Math.max(0, offset - PAGE_SIZE) }), {
      disabled: !offset,
    }),
    iconButton("right", "Next page", () => go({ offset: nextOffset ?? 0 }), {
      disabled: nextOffset === null,
    }),
  ];
}

/** @param {Row[]} shown */
function content(shown) {
  const { page, where, error } = list;
  if (!page) return error ? failure("This list cannot be shown", error, () => go({})) : skeleton(9);
  const cursor = cursorRow();
  const items =
    where.tab === "drafts"
      ? list.drafts.map(draftRowView)
      : shown.map((row) => rowView(row, !!cursor && keyOf(row) === keyOf(cursor)));
  if (items.length) return h("ul.rows", { class: list.selected.size > 0 && "selecting" }, items);
  if (!list.inboxes.length) {
    const connect = button("Connect Gmail", () => connectGmail(), { class: "primary" });
    return blank(
      "inbox",
      "No inbox yet",
      "Connect a Gmail account, and its mail appears here as it syncs.",
      connect,
    );
  }
  if (page.nextOffset !== null) return skeleton(9);
  if (!page.complete)
    return blank("sync", "Nothing here so far", "Some mail has not been synced yet.");
  const place = placeOf(where);
  if (!place)
    return blank(
      "search",
      "No mail matches",
      "Try fewer words, or from:, subject: and has:attachment.",
    );
  return FILTERS.includes(place)
    ? blank("done", "All clear", place.empty)
    : blank(place.icon, "Nothing here", place.empty);
}
