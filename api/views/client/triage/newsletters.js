// Triage's Newsletters pane: bulk senders, with buttons to archive or unsubscribe.

import { Draft } from "../composer/draft.js";
import { openFloating } from "../composer/floating.js";
import { read, write } from "../host/host.js";
import { list, loadList } from "../list/state.js";
import { inOrder, offerUndo } from "../list/undo.js";
import {
  avatar,
  button,
  emptyState,
  errorState,
  iconButton,
  skeleton,
} from "../shared/controls.js";
import { actionMenu, askToConfirm } from "../shared/dialogs.js";
import { h, redraw } from "../shared/dom.js";
import { errorText, nameOf, pluralize, shortTime } from "../shared/format.js";
import { openLink } from "../shared/links.js";
import { showError, toast } from "../shared/toast.js";
import { senderKindChoices } from "./profile.js";

const pane = {
  /** @type {Sender[] | null} */
  senders: null,
  /** @type {number | null} */
  nextOffset: null,
  error: "",
};

export async function loadSenders(offset = 0) {
  if (!offset) Object.assign(pane, { senders: null, error: "" });
  try {
    const args = { inbox: list.params.inbox, kind: "newsletter", offset, limit: 50 };
    const { senders, nextOffset } = await read("list_senders", args);
    Object.assign(pane, {
      senders: [...(offset ? (pane.senders ?? []) : []), ...senders],
      nextOffset,
    });
  } catch (error) {
    if (offset) showError("No more senders were listed.", error);
    else pane.error = errorText(error);
  }
}

/** @param {(query: string) => unknown} search */
export function newslettersView(search) {
  const { senders, nextOffset, error } = pane;
  if (!senders)
    return error
      ? errorState("The senders cannot be shown", error, () => loadSenders())
      : skeleton(8);
  if (!senders.length)
    return emptyState("news", "No newsletters", "Senders of bulk mail gather here.");
  return h(
    ".panel",
    {},
    h(
      "ul.senders",
      { "aria-label": "Newsletters" },
      senders.map((sender) => senderView(sender, search)),
    ),
    nextOffset !== null &&
      h(
        ".show-more",
        {},
        button("Show more", () => loadSenders(nextOffset)),
      ),
  );
}

/**
 * @param {Sender} sender
 * @param {(query: string) => unknown} search
 */
function senderView(sender, search) {
  const { address, count, inInbox, unreadShare, lastDate, unsubscribedAt, wroteSince } = sender;
  // Only a one-click request is known to have arrived. A page or a draft is the user's to finish.
  const hasLeft = sender.unsubscribeMethod === "one_click";
  const attempt =
    unsubscribedAt &&
    `${hasLeft ? "Unsubscribed" : "You began to unsubscribe"} ${shortTime(unsubscribedAt)}`;
  const unread = Math.round(unreadShare * 100);
  const remove = () => (pane.senders = pane.senders?.filter((one) => one !== sender) ?? null);
  const choices = [
    { icon: "search", label: "Show its mail", value: () => search(queryFor(sender)) },
    ...senderKindChoices(address, ["person", "automated"], remove),
  ];
  return h(
    "li",
    { key: address },
    avatar(sender),
    h(
      ".named",
      {},
      h("b.clip", { dir: "auto" }, nameOf(sender)),
      h("span.soft.clip", {}, address),
      (wroteSince || !hasLeft) &&
        attempt &&
        h(
          "span.soft",
          { class: wroteSince && "persists" },
          wroteSince ? `${attempt}, and they have written since` : attempt,
        ),
    ),
    h(
      ".stats.soft",
      {},
      h("span", {}, `${pluralize(count, "message")}, last ${shortTime(lastDate)}`),
      h("span", {}, h("i.meter", { style: `--share:${unread}%` }), `${unread}% unread`),
    ),
    h(
      ".actions",
      {},
      inInbox > 0 &&
        button(`Archive all (${inInbox.toLocaleString()})`, () => archiveAll(sender), {
          key: "archive",
        }),
      hasLeft && !wroteSince
        ? h("span.mark.whole.good", {}, `Unsubscribed ${shortTime(unsubscribedAt ?? "")}`)
        : button(sender.isLeaving ? "Unsubscribing…" : "Unsubscribe", () => unsubscribe(sender), {
            disabled: !sender.canUnsubscribe || sender.isLeaving,
            title: sender.canUnsubscribe ? null : "This sender offers no way to unsubscribe.",
          }),
    ),
    iconButton("more", `More for ${nameOf(sender)}`, (event) =>
      actionMenu(address, choices, event),
    ),
  );
}

/** @param {Sender} sender */
function queryFor({ address }) {
  // A stranger chose the address, so nothing in it may end the quotes.
  return `from:"${address.replace(/["“”„\\]/g, " ")}"`;
}

/** @param {Sender} sender */
async function archiveAll(sender) {
  const before = sender.inInbox;
  const args = { address: sender.address, inbox: list.params.inbox };
  const outcome = inOrder(() => write("inbox_view_archive_sender", args));
  sender.inInbox = 0;
  const name = `archiving the mail from ${nameOf(sender)}`;
  const progress = offerUndo("Archiving…", name, outcome, async (undone) => {
    const result = await undone;
    sender.inInbox = before;
    loadList();
    return result;
  });
  try {
    const { changed, skipped } = await outcome;
    sender.inInbox = skipped.length;
    const rest = skipped.length
      ? `. ${pluralize(skipped.length, "message")} from a VIP stayed.`
      : "";
    if (changed) progress.done(`Archived ${pluralize(changed, "message")}${rest}`);
    else progress.unchanged(`Nothing was archived${rest}`);
    loadList();
  } catch (error) {
    sender.inInbox = before;
    progress.failed("Nothing was archived.", error);
  }
}

/** @param {Sender} sender */
async function unsubscribe(sender) {
  const { inboxId, messageId, address } = sender;
  const text = `You leave the list that mail from ${address} comes through. This cannot be undone.`;
  if (!(await askToConfirm(`Unsubscribe from ${nameOf(sender)}?`, text, "Unsubscribe"))) return;
  sender.isLeaving = true;
  redraw();
  try {
    const { unsubscribed, url, draftId } = await write("unsubscribe", { inboxId, messageId });
    const unsubscribeMethod = unsubscribed ? "one_click" : "link";
    Object.assign(sender, {
      unsubscribeMethod,
      unsubscribedAt: new Date().toISOString(),
      wroteSince: false,
      isLeaving: false,
    });
    redraw();
    if (unsubscribed) toast(`Unsubscribed from ${nameOf(sender)}`);
    else if (draftId) {
      openFloating(Draft.open(draftId, inboxId));
      toast("This sender wants an email. Check the draft, and send it.");
    } else {
      const why = ["This sender wants you to finish on its own page:", h("code", {}, url)];
      if (await askToConfirm("One more step", why, "Open the page")) await openLink(url);
    }
  } catch (error) {
    sender.isLeaving = false;
    showError("You are not unsubscribed.", error);
  }
}
