// The sidebar and top bar, and the tabs and menu that replace them on a narrow screen.

import { compose } from "../composer/floating.js";
import { host } from "../host/host.js";
import { APPROVALS, FILTERS, FOLDERS, labelList, namedListOf } from "../list/named_lists.js";
import { countOf, cursorRow, list, moveCursor } from "../list/state.js";
import { boot } from "../shared/boot.js";
import { button, icon, iconButton } from "../shared/controls.js";
import { actionMenu } from "../shared/dialogs.js";
import { h, inputOf, withText } from "../shared/dom.js";
import { connectGmail } from "../shared/links.js";
import {
  layout,
  navigate,
  search,
  showPane,
  showsMail,
  switchInbox,
  toggleTriage,
} from "./router.js";
import { showShortcuts } from "./shortcuts.js";

/** @param {import("../list/named_lists.js").NamedList} named */
function listButton(named) {
  const { tab, query = "", name } = named;
  const isHere =
    showsMail() && list.params.tab === tab && (tab !== "search" || list.params.query === query);
  const count = countOf(tab);
  return h(
    "button.nav-item",
    {
      key: name,
      class: named === APPROVALS && "urgent",
      "aria-current": isHere,
      onclick: () => navigate({ tab, query }),
    },
    icon(named.icon),
    h("span.clip", {}, name),
    count > 0 && h("span.count", {}, count.toLocaleString()),
  );
}

function filters() {
  const hasApprovals = countOf("approvals") > 0 || list.params.tab === "approvals";
  return [FILTERS[0], ...(hasApprovals ? [APPROVALS] : []), ...FILTERS.slice(1)];
}

function labelLists() {
  return list.labels.map(({ name }) => labelList(name));
}

export function sidebar() {
  const { web } = boot;
  const triage = {
    "aria-pressed": !!layout.pane && layout.pane !== "rules",
    onclick: toggleTriage,
  };
  return h(
    "aside.side",
    {},
    h(".brand", {}, h("span.logo", {}, icon("unread")), "Mailpane"),
    button([icon("pen"), "Compose"], () => compose(), { title: "Compose (c)" }),
    h(
      ".places",
      {},
      h("nav", { "aria-label": "Filters" }, filters().map(listButton)),
      h("nav", { "aria-label": "Folders" }, FOLDERS.map(listButton)),
      list.labels.length > 0 && h("nav", { "aria-label": "Labels" }, labelLists().map(listButton)),
    ),
    h(
      "nav.pair",
      { "aria-label": "Tools" },
      h("button.nav-item", triage, icon("done"), h("span.clip", {}, "Triage")),
      h(
        "button.nav-item",
        { "aria-current": layout.pane === "rules", onclick: () => showPane("rules") },
        icon("filter"),
        h("span.clip", {}, "Rules"),
      ),
    ),
    web &&
      h(
        "nav.site",
        { "aria-label": "Pages" },
        Object.entries(web.links).map(([href, name]) => h("a", { href }, name)),
      ),
    web &&
      h(
        ".account",
        {},
        h("span.clip.gap", {}, web.user),
        h("button", { onclick: signOut }, "Sign out"),
      ),
  );
}

export function tabs() {
  const here = namedListOf(list.params)?.name;
  const reveal = (/** @type {HTMLElement} */ strip) => {
    const tab = /** @type {HTMLElement | null} */ (strip.querySelector("[aria-current=true]"));
    if (tab) strip.scrollLeft = tab.offsetLeft + (tab.offsetWidth - strip.offsetWidth) / 2;
  };
  // A mouse has no other way to scroll sideways.
  const onwheel = (/** @type {WheelEvent} */ event) =>
    /** @type {Element} */ (event.currentTarget).scrollBy(event.deltaY, 0);
  // A new key recreates the marker, which scrolls the current tab into view.
  const marker = h("i", {
    key: `${here} ${list.inboxes.length}`,
    created: (/** @type {any} */ mark) => reveal(mark.parentElement),
  });
  return h("nav.tabs", { "aria-label": "Filters", onwheel }, filters().map(listButton), marker);
}

/** @param {boolean} isWide */
export function topBar(isWide) {
  const { toggleFullscreen, isFullscreen } = host;
  return h(
    "header.top",
    {},
    !isWide && iconButton("menu", "Menu", mainMenu),
    searchBox(),
    isWide && h("span.gap"),
    list.inboxes.length > (isWide ? 0 : 1) && inboxSwitcher(),
    !isWide && iconButton("pen", "Compose", () => compose(), { keys: "c" }),
    isWide &&
      h(
        "button.tool",
        { "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts", onclick: showShortcuts },
        h("kbd", {}, "?"),
      ),
    toggleFullscreen &&
      iconButton(
        isFullscreen ? "shrink" : "expand",
        isFullscreen ? "Leave full screen" : "Full screen",
        toggleFullscreen,
      ),
  );
}

function searchBox() {
  const onkeydown = async (/** @type {KeyboardEvent} */ event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    inputOf(event).blur();
    if (event.key === "Enter") await search(layout.searchText);
    if (document.activeElement === document.body) moveCursor(cursorRow());
  };
  const clear = () => (namedListOf(list.params) ? (layout.searchText = "") : search(""));
  return h(
    ".search",
    { role: "search" },
    icon("search"),
    h("input", {
      "aria-label": "Search mail",
      placeholder: "Search mail",
      enterkeyhint: "search",
      autocapitalize: "off",
      spellcheck: "false",
      value: layout.searchText,
      oninput: withText((text) => (layout.searchText = text)),
      onkeydown,
    }),
    layout.searchText
      ? iconButton("close", "Clear the search", clear)
      : h("kbd", { "aria-hidden": true }, "/"),
  );
}

function inboxSwitcher() {
  const { inboxes, params } = list;
  const current = inboxes.find((one) => one.inboxId === params.inbox);
  const pick = async (/** @type {Event} */ cause) => {
    const states = {
      ready: "",
      syncing: "Syncing",
      failing: "Not up to date",
      unreadable: "Unreadable",
      needs_reconnect: "Needs reconnecting",
      suspended: "Suspended",
    };
    const choices = [
      { label: "All inboxes", checked: !params.inbox, value: () => switchInbox("") },
      ...inboxes.map((one) => ({
        label: one.name,
        hint: states[one.health] || (one.address === one.name ? "" : one.address),
        checked: one === current,
        value: () => switchInbox(one.inboxId),
      })),
      { label: "Connect another account…", value: () => connectGmail() },
    ];
    await actionMenu("Inbox", choices, cause);
  };
  const name = (current ?? (inboxes.length === 1 ? inboxes[0] : null))?.name ?? "All inboxes";
  return button([h("span.clip", {}, name), icon("down")], pick, {
    class: "quiet switcher",
    title: "Switch inbox",
  });
}

/** @param {Event} cause */
async function mainMenu(cause) {
  const links = Object.entries(boot.web?.links ?? {});
  /** @type {Choice<() => unknown>[]} */
  const choices = [
    ...[...FOLDERS, ...labelLists()].map(({ tab, query = "", name, icon }) => ({
      icon,
      label: name,
      hint: countOf(tab) ? countOf(tab).toLocaleString() : "",
      value: () => navigate({ tab, query }),
    })),
    {
      icon: "done",
      label: layout.pane && layout.pane !== "rules" ? "Leave triage" : "Triage",
      value: toggleTriage,
    },
    { icon: "filter", label: "Rules", value: () => showPane("rules") },
    { icon: "more", label: "Keyboard shortcuts", value: showShortcuts },
    ...links.map(([href, label]) => ({ icon: "right", label, value: () => location.assign(href) })),
    ...(boot.web ? [{ icon: "back", label: "Sign out", hint: boot.web.user, value: signOut }] : []),
  ];
  await actionMenu("Mailpane", choices, cause);
}

function signOut() {
  const form = Object.assign(document.createElement("form"), {
    method: "post",
    action: "/sign-out",
    hidden: true,
  });
  form.append(
    Object.assign(document.createElement("input"), {
      name: "csrf_token",
      value: boot.web?.csrfToken,
    }),
  );
  document.body.appendChild(form).submit();
}
