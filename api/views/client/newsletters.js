// Triage's Newsletters pane: senders, to archive or to leave.

import { offerUndo } from "./changes.js";
import { avatar, blank, button, failure, iconButton, skeleton } from "./controls.js";
import { choose, confirmWith } from "./dialogs.js";
import { h, redraw } from "./dom.js";
import { Draft } from "./draft.js";
import { read, write } from "./host.js";
import { openLink } from "./links.js";
import { list, load } from "./listing.js";
import { correct } from "./profile.js";
import { complain, toast } from "./toast.js";
import { counted, nameOf, reasonOf, shortTime } from "./words.js";
import { float } from "./writing.js";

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
    const asked = { inbox: list.where.inbox, kind: "newsletter", offset, limit: 50 };
    const { senders, nextOffset } = await read("list_senders", asked);
    Object.assign(pane, {
      senders: [...(offset ? (pane.senders ?? []) : []), ...senders],
      nextOffset,
    });
  } catch (error) {
    if (offset) complain("No more senders were listed.", error);
    else pane.error = reasonOf(error);
  }
}

/** @param {(query: string) => unknown} search */
export function newslettersView(search) {
  const { senders, nextOffset, error } = pane;
  if (!senders)
    return error ? failure("The senders cannot be shown", error, () => loadSenders()) : skeleton(8);
  if (!senders.length) return blank("news", "No newsletters", "Senders of bulk mail gather here.");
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
        ".further",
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
  const { address, count, inInbox, unreadShare, lastDate } = sender;
  const unread = Math.round(unreadShare * 100);
  const more = async (/** @type {Event} */ cause) => {
    const choices = [
      { icon: "search", label: "Show its mail", value: "" },
      { icon: "reply", label: "This sender is a person", value: "person" },
      { icon: "bell", label: "This sender is automated", value: "automated" },
    ];
    const kind = await choose(address, choices, { cause });
    if (kind === "") await search(queryFor(sender));
    else if (kind && (await correct(address, kind))) {
      pane.senders = pane.senders?.filter((one) => one !== sender) ?? null;
      toast(`Mail from ${address} now counts as ${kind}`);
    }
  };
  return h(
    "li",
    { key: address },
    avatar(sender),
    h(".named", {}, h("b.clip", { dir: "auto" }, nameOf(sender)), h("span.soft.clip", {}, address)),
    h(
      ".habit.soft",
      {},
      h("span", {}, `${counted(count, "message")}, last ${shortTime(lastDate)}`),
      h("span", {}, h("i.meter", { style: `--share:${unread}%` }), `${unread}% unread`),
    ),
    h(
      ".deeds",
      {},
      inInbox > 0 &&
        button(`Archive all (${inInbox.toLocaleString()})`, () => archiveAll(sender), {
          key: "archive",
        }),
      sender.hasLeft
        ? h("span.mark.good", {}, "Unsubscribed")
        : button("Unsubscribe", () => unsubscribe(sender), {
            disabled: !sender.canUnsubscribe,
            title: sender.canUnsubscribe ? null : "This sender offers no way to unsubscribe.",
          }),
    ),
    iconButton("more", `More for ${nameOf(sender)}`, more),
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
  const outcome = write("inbox_view_archive_sender", {
    address: sender.address,
    inbox: list.where.inbox,
  });
  sender.inInbox = 0;
  const withdraw = offerUndo(`Archived ${counted(before, "message")}`, outcome, async (undone) => {
    const result = await undone;
    sender.inInbox = before;
    load();
    return result;
  });
  try {
    const { skipped } = await outcome;
    if (skipped.length) sender.inInbox = skipped.length;
    if (skipped.length)
      toast(`${counted(skipped.length, "message")} from a VIP stayed in the inbox.`);
    load();
  } catch (error) {
    sender.inInbox = before;
    withdraw();
    complain("Nothing was archived.", error);
  }
}

/** @param {Sender} sender */
async function unsubscribe(sender) {
  const { inboxId, messageId, address } = sender;
  const text = `You leave the list that mail from ${address} comes through. This cannot be undone.`;
  if (
    !(await confirmWith(`Unsubscribe from ${nameOf(sender)}?`, text, [
      { label: "Unsubscribe", value: true },
    ]))
  )
    return;
  try {
    const { unsubscribed, url, draftId } = await write("unsubscribe", { inboxId, messageId });
    sender.hasLeft = unsubscribed;
    redraw();
    if (unsubscribed) toast(`Unsubscribed from ${nameOf(sender)}`);
    else if (draftId) {
      float(Draft.open(draftId, inboxId));
      toast("This sender wants an email. Check the draft, and send it.");
    } else {
      const why = ["This sender wants you to finish on its own page:", h("code", {}, url)];
      if (await confirmWith("One more step", why, [{ label: "Open the page", value: true }]))
        await openLink(url);
    }
  } catch (error) {
    complain("You are not unsubscribed.", error);
  }
}
