// The inbox's layout: navigation, list and reader, and the panes of triage.

import { closeFloating, floating } from "../composer/floating.js";
import { composerView } from "../composer/view.js";
import { host, write } from "../host/host.js";
import { list, loadList } from "../list/state.js";
import { names } from "../list/undo.js";
import { listView } from "../list/view.js";
import { reader } from "../reader/state.js";
import { readerView } from "../reader/view.js";
import { boot } from "../shared/boot.js";
import { button, icon, iconButton, notice } from "../shared/controls.js";
import { dialogView } from "../shared/dialogs.js";
import { h, redraw } from "../shared/dom.js";
import { openLink } from "../shared/links.js";
import { showError, toast, toastView } from "../shared/toast.js";
import { newslettersView } from "../triage/newsletters.js";
import { rulesView } from "../triage/rules.js";
import { sidebar, tabs, topBar } from "./navigation.js";
import { layout, navigate, search, showPane, showsMail } from "./router.js";

const PANES = { mail: "Mail", newsletters: "Newsletters", rules: "Rules & VIPs" };

const wide = matchMedia("(width >= 1000px)");
wide.addEventListener("change", redraw);

export function inboxView() {
  const isWide = wide.matches;
  const draft = floating.drafts.at(-1);
  const mail = [
    !isWide && tabs(),
    notices(),
    h(".split", {}, listView(), reader.open && readerView(reader.open)),
  ];
  return [
    h(
      ".inbox",
      { class: reader.open && "reading" },
      isWide && sidebar(),
      h(
        "main",
        {},
        isWide ? [topBar(true), triageBar()] : [topBar(false), triageBar()],
        showsMail() ? mail : layout.pane === "rules" ? rulesView() : newslettersView(search),
      ),
      draft &&
        composerView(draft, {
          title: draft.fields.subject || "New message",
          close: closeFloating,
        }),
    ),
    dialogView(),
    toastView(),
  ];
}

function notices() {
  const { page, error } = list;
  const fromServer = page?.notices.map(({ text, url, dismissId }) => {
    const label = url?.includes("reconnect") ? "Reconnect" : "Open";
    return notice(
      url || dismissId ? "warn" : "plain",
      // The server cannot name mail that has been deleted since, but the page still can.
      names.has(dismissId) && !text.includes("“")
        ? `${text} You were ${names.get(dismissId)}.`
        : text,
      url && button(label, () => openLink(url)),
      dismissId && iconButton("close", "Dismiss", () => dismiss(dismissId)),
    );
  });
  const stale =
    page &&
    error &&
    notice("danger", `This list may be out of date. ${error}`, button("Try again", loadList));
  return h(".notices", {}, stale, fromServer);
}

/** @param {string} undoId */
async function dismiss(undoId) {
  try {
    await write("inbox_view_dismiss", { undoId });
    await loadList();
  } catch (error) {
    showError("That was not dismissed.", error);
  }
}

function triageBar() {
  if (!layout.pane) return null;
  const panes = Object.entries(PANES).map(([pane, name]) =>
    h("button", { "aria-current": pane === layout.pane, onclick: () => showPane(pane) }, name),
  );
  const label = [icon("check"), h("span", {}, "Finish", h("span.rest", {}, " triage"))];
  return h(
    ".triage",
    {},
    h("nav.segments", { "aria-label": "Triage" }, panes),
    button(label, finishTriage, { class: "primary", "aria-label": "Finish triage" }),
  );
}

async function finishTriage() {
  try {
    await write("end_triage", { inbox: list.params.inbox });
  } catch (error) {
    return showError("The triage was not finished.", error);
  }
  const loading = navigate({ tab: "since" });
  if (boot.view !== "triage") layout.pane = "";
  host.tellModel("The user finished their triage. The filter `since` starts from now.");
  toast("Triage finished. What arrives from now on shows under New.");
  await loading;
}
