// The ways around the inbox: a sidebar where there is room, and tabs with a menu where not.

import { boot } from "./boot.js";
import { button, icon, iconButton } from "./controls.js";
import { choose } from "./dialogs.js";
import { fieldOf, h } from "./dom.js";
import { host } from "./host.js";
import { showKeys } from "./keys.js";
import { connectGmail } from "./links.js";
import { countOf, cursorRow, list, moveCursor } from "./listing.js";
import { desk, search, showPane, showsMail, switchInbox, visit } from "./moving.js";
import { FILTERS, FOLDERS, placeOf } from "./places.js";
import { compose } from "./writing.js";

/** @param {import("./places.js").Place} place */
function placeButton(place) {
  const { tab, query = "", name } = place;
  const isHere = showsMail() && placeOf(list.where) === place;
  const count = countOf(tab);
  return h(
    "button.place",
    { key: name, "aria-current": isHere, onclick: () => visit({ tab, query }) },
    icon(place.icon),
    h("span.clip", {}, name),
    count > 0 && h("span.count", {}, count.toLocaleString()),
  );
}

export function sidebar() {
  const { web } = boot;
  const triage = { "aria-pressed": !!desk.pane, onclick: () => showPane(desk.pane ? "" : "mail") };
  return h(
    "aside.side",
    {},
    h(".brand", {}, h("span.logo", {}, icon("unread")), "Mailpane"),
    button([icon("pen"), "Compose"], () => compose(), { title: "Compose (c)" }),
    h("nav", { "aria-label": "Filters" }, FILTERS.map(placeButton)),
    h("nav", { "aria-label": "Folders" }, FOLDERS.map(placeButton)),
    h("button.place", triage, icon("done"), h("span.clip", {}, "Triage")),
    h("span.gap"),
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
  const here = placeOf(list.where)?.name;
  const reveal = (/** @type {HTMLElement} */ strip) => {
    const tab = /** @type {HTMLElement | null} */ (strip.querySelector("[aria-current=true]"));
    if (tab) strip.scrollLeft = tab.offsetLeft + (tab.offsetWidth - strip.offsetWidth) / 2;
  };
  // A mouse has no other way to scroll sideways.
  const onwheel = (/** @type {WheelEvent} */ event) =>
    /** @type {Element} */ (event.currentTarget).scrollBy(event.deltaY, 0);
  // It is made anew when the tab changes, or the counts first widen the strip.
  const marker = h("i", {
    key: `${here} ${list.inboxes.length}`,
    created: (/** @type {any} */ mark) => reveal(mark.parentElement),
  });
  return h("nav.tabs", { "aria-label": "Filters", onwheel }, FILTERS.map(placeButton), marker);
}

/** @param {boolean} isWide */
export function topBar(isWide) {
  const { toggleFullscreen, isFullscreen } = host;
  return h(
    "header.top",
    {},
    !isWide && iconButton("menu", "Menu", menu),
    searchBox(),
    isWide && h("span.gap"),
    list.inboxes.length > (isWide ? 0 : 1) && switcher(),
    !isWide && iconButton("pen", "Compose", () => compose(), { keys: "c" }),
    isWide &&
      h(
        "button.tool",
        { "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts", onclick: showKeys },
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
    fieldOf(event).blur();
    if (event.key === "Enter") await search(desk.typed);
    if (document.activeElement === document.body) moveCursor(cursorRow());
  };
  const clear = () => (placeOf(list.where) ? (desk.typed = "") : search(""));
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
      value: desk.typed,
      oninput: (/** @type {Event} */ event) => (desk.typed = fieldOf(event).value),
      onkeydown,
    }),
    desk.typed
      ? iconButton("close", "Clear the search", clear)
      : h("kbd", { "aria-hidden": true }, "/"),
  );
}

function switcher() {
  const { inboxes, where } = list;
  const current = inboxes.find((one) => one.inboxId === where.inbox);
  const pick = async (/** @type {Event} */ cause) => {
    const states = { ready: "", syncing: "Syncing", needs_reconnect: "Needs reconnecting" };
    const choices = [
      { label: "All inboxes", checked: !where.inbox, value: () => switchInbox("") },
      ...inboxes.map((one) => ({
        label: one.name,
        hint: states[one.state] || (one.address === one.name ? "" : one.address),
        checked: one === current,
        value: () => switchInbox(one.inboxId),
      })),
      { label: "Connect another account…", value: () => connectGmail() },
    ];
    await (
      await choose("Inbox", choices, { cause })
    )?.();
  };
  const name = (current ?? (inboxes.length === 1 ? inboxes[0] : null))?.name ?? "All inboxes";
  return button([h("span.clip", {}, name), icon("down")], pick, {
    class: "quiet switcher",
    title: "Switch inbox",
  });
}

/** @param {Event} cause */
async function menu(cause) {
  const links = Object.entries(boot.web?.links ?? {});
  /** @type {Choice<() => unknown>[]} */
  const choices = [
    ...FOLDERS.map(({ tab, query = "", name, icon }) => ({
      icon,
      label: name,
      value: () => visit({ tab, query }),
    })),
    {
      icon: "done",
      label: desk.pane ? "Leave triage" : "Triage",
      value: () => showPane(desk.pane ? "" : "mail"),
    },
    { icon: "more", label: "Keyboard shortcuts", value: showKeys },
    ...links.map(([href, label]) => ({ icon: "right", label, value: () => location.assign(href) })),
    ...(boot.web ? [{ icon: "back", label: "Sign out", hint: boot.web.user, value: signOut }] : []),
  ];
  await (
    await choose("Mailpane", choices, { cause })
  )?.();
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
