// The inbox as a whole: navigation, list and reader, with triage's panes around them.

import { boot } from "./boot.js";
import { composerView } from "./composer.js";
import { button, icon, notice } from "./controls.js";
import { dialogView } from "./dialogs.js";
import { h, redraw } from "./dom.js";
import { host, write } from "./host.js";
import { openLink } from "./links.js";
import { listView } from "./list.js";
import { list, load } from "./listing.js";
import { desk, search, showPane, showsMail, visit } from "./moving.js";
import { sidebar, tabs, topBar } from "./navigation.js";
import { newslettersView } from "./newsletters.js";
import { readerView } from "./reader.js";
import { reader } from "./reading.js";
import { rulesView } from "./rules.js";
import { complain, toast, toastView } from "./toast.js";
import { closeFloating, sendingInboxes, writing } from "./writing.js";

const PANES = { mail: "Mail", newsletters: "Newsletters", rules: "VIPs & rules" };

const wide = matchMedia("(width >= 1000px)");
wide.addEventListener("change", redraw);

export function deskView() {
  const isWide = wide.matches;
  const draft = writing.drafts.at(-1);
  const mail = [
    !isWide && tabs(),
    notices(),
    h(".split", {}, listView(), reader.open && readerView(reader.open)),
  ];
  return [
    h(
      ".desk",
      { class: reader.open && "reading" },
      isWide && sidebar(),
      h(
        "main",
        {},
        isWide ? [topBar(true), triageBar()] : [triageBar(), showsMail() && topBar(false)],
        showsMail() ? mail : desk.pane === "rules" ? rulesView() : newslettersView(search),
      ),
      draft &&
        composerView(draft, {
          title: draft.fields.subject || "New message",
          close: closeFloating,
          inboxes: sendingInboxes(),
        }),
    ),
    dialogView(),
    toastView(),
  ];
}

function notices() {
  const { page, error } = list;
  const told = page?.notices.map(({ text, url }) => {
    const label = url?.includes("reconnect") ? "Reconnect" : "Open";
    return notice(url ? "warn" : "plain", text, url && button(label, () => openLink(url)));
  });
  const stale =
    page &&
    error &&
    notice("danger", `This list may be out of date. ${error}`, button("Try again", load));
  return h(".notices", {}, stale, told);
}

function triageBar() {
  if (!desk.pane) return null;
  const panes = Object.entries(PANES).map(([pane, name]) =>
    h("button", { "aria-current": pane === desk.pane, onclick: () => showPane(pane) }, name),
  );
  const label = [icon("check"), h("span", {}, "Finish", h("span.rest", {}, " triage"))];
  return h(
    ".triage",
    {},
    h("nav", { "aria-label": "Triage" }, panes),
    button(label, finish, { class: "primary", "aria-label": "Finish triage" }),
  );
}

async function finish() {
  try {
    await write("end_triage", { inbox: list.where.inbox });
  } catch (error) {
    return complain("The triage was not finished.", error);
  }
  const loading = visit({ tab: "since" });
  if (boot.view !== "triage") desk.pane = "";
  host.tellModel("The user finished their triage. The filter `since` starts from now.");
  toast("Triage finished. What arrives from now on shows under New.");
  await loading;
}
