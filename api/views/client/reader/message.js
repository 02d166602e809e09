// One message in the reader.

import { messageButtons, startForward } from "../composer/replies.js";
import { list } from "../list/state.js";
import {
  avatar,
  button,
  fileLabel,
  icon,
  iconButton,
  notice,
  vipMark,
} from "../shared/controls.js";
import { actionMenu } from "../shared/dialogs.js";
import { h } from "../shared/dom.js";
import { longTime, nameAndAddress, nameOf, pluralize, shortTime } from "../shared/format.js";
import { download } from "../shared/links.js";
import { toast } from "../shared/toast.js";
import { addVip, senderKindChoices } from "../triage/profile.js";
import { bodyView } from "./body.js";
import { loadBody, reader, showMessage } from "./state.js";

/** @param {Message} message */
export function messageView(message) {
  const { sender, isOpen, messageId } = message;
  const isFound = messageId === reader.open?.messageId;
  const toggle = () => showMessage(message, !isOpen);
  const names = [...message.to, ...message.cc].map(recipientName);
  const copies = message.bcc.map((person) => `bcc ${recipientName(person)}`);
  const recipients = [...names, ...copies].join(", ") || "undisclosed recipients";
  const elsewhere = message.replyTo.filter((one) => one.address !== sender.address);
  const replies = elsewhere.length
    ? ` · replies go to ${elsewhere.map((one) => one.address).join(", ")}`
    : "";
  const details = h(
    "button.recipients",
    {
      "aria-expanded": !!message.showsDetails,
      onclick: () => (message.showsDetails = !message.showsDetails),
    },
    h("span.clip", {}, `to ${recipients}${replies}`),
    icon("down"),
  );
  return h(
    "article.message",
    {
      key: messageId,
      class: [isOpen && "unfolded", message.unread && "unread", isFound && "found"],
    },
    h(
      "header",
      {},
      avatar(sender),
      h(
        "button.sender",
        { "aria-expanded": !!isOpen, onclick: toggle },
        h("b.clip", { dir: "auto" }, nameOf(sender)),
        message.vip && vipMark(),
        isOpen && sender.name && h("span.soft.clip", {}, sender.address),
      ),
      h("time.soft", { title: longTime(message.date) }, shortTime(message.date)),
      isOpen &&
        h(
          ".tools",
          {},
          messageButtons(reader.open, message),
          iconButton("more", "More for this message", (event) => messageMenu(message, event)),
        ),
      isOpen ? details : h("p.soft.clip", { dir: "auto" }, message.snippet),
    ),
    isOpen &&
      h(
        ".content",
        {},
        message.showsDetails && headersView(message),
        content(message),
        files(message),
      ),
  );
}

/** @param {Person} person */
function recipientName(person) {
  return list.inboxes.some((one) => one.address === person.address) ? "me" : nameOf(person);
}

/** @param {Message} message */
function headersView({ sender, replyTo, to, cc, bcc, date }) {
  const lines = {
    From: nameAndAddress(sender),
    "Reply-To": replyTo.map(nameAndAddress).join(", "),
    To: to.map(nameAndAddress).join(", "),
    Cc: cc.map(nameAndAddress).join(", "),
    Bcc: bcc.map(nameAndAddress).join(", "),
    Date: longTime(date),
  };
  const given = Object.entries(lines).filter(([, text]) => text);
  return h(
    "dl.headers",
    {},
    given.map(([name, text]) => [h("dt", {}, name), h("dd", {}, text)]),
  );
}

/** @param {Message} message */
function content(message) {
  const { body, error, isLoading, showsImages, showsQuotes } = message;
  const problem =
    error &&
    notice(
      "danger",
      error,
      button("Try again", () => showMessage(message, true)),
    );
  if (!body) return problem || h("p.soft", { dir: "auto", "aria-busy": true }, message.snippet);
  const images = pluralize(body.blockedImages, "image");
  const show = () => loadBody(message, { showsImages: true });
  const quotes = showsQuotes ? "Hide quoted text" : "Show quoted text";
  return [
    problem,
    body.blockedImages > 0 &&
      h(
        ".images",
        {},
        icon("image"),
        h("span.gap", {}, showsImages ? `${images} could not be loaded` : `${images} hidden`),
        !showsImages &&
          button(isLoading ? "Loading…" : "Show images", show, {
            class: "quiet",
            disabled: isLoading,
          }),
      ),
    bodyView(body),
    body.hasQuotes &&
      iconButton("more", quotes, () => loadBody(message, { showsQuotes: !showsQuotes }), {
        class: "quotes",
      }),
  ];
}

/** @param {Message} message */
function files({ attachments, messageId }) {
  const inboxId = reader.open?.ref.inboxId ?? "";
  const items = attachments.map(({ partId, filename, size }) => {
    const name = filename || "attachment";
    const props = {
      title: `Download ${name}`,
      onclick: () => download({ inboxId, messageId, partId }, name),
    };

    return h("li.file", {}, h("button.file-name", props, fileLabel(name, size)));
  });
  return items.length > 0 && h("ul.files", { "aria-label": "Attachments" }, items);
}

/**
 * @param {Message} message
 * @param {Event} cause
 */
async function messageMenu(message, cause) {
  const { address } = message.sender;

  const makeVip = async () => {
    message.vip = await addVip(address);
    if (message.vip) toast(`${address} is now a VIP`);
  };
  /** @type {Choice<() => unknown>[]} */
  const choices = [
    ...(reader.open?.thread?.replies
      ? [{ icon: "forward", label: "Forward", value: () => startForward(reader.open, message) }]
      : []),
    ...(message.vip ? [] : [{ icon: "crown", label: "Make this sender a VIP", value: makeVip }]),
    ...senderKindChoices(address, ["person", "newsletter", "automated"]),
  ];
  await actionMenu(address, choices, cause);
}
