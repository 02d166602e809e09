// One message in the reader.

import { avatar, button, icon, iconButton, notice, vipMark } from "./controls.js";
import { choose } from "./dialogs.js";
import { h } from "./dom.js";
import { download } from "./links.js";
import { list } from "./listing.js";
import { bodyView } from "./mail_body.js";
import { addVip, correct } from "./profile.js";
import { forward, loadBody, reader } from "./reading.js";
import { toast } from "./toast.js";
import { counted, fileSize, inFull, longTime, nameOf, shortTime } from "./words.js";

/** @param {Message} message */
export function messageView(message) {
  const { sender, isOpen, messageId } = message;
  const toggle = () => {
    message.isOpen = !isOpen;
    if (!message.body) return loadBody(message);
  };
  const recipients =
    [...message.to, ...message.cc].map(calledAs).join(", ") || "undisclosed recipients";
  const details = h(
    "button.recipients",
    {
      "aria-expanded": !!message.showsDetails,
      onclick: () => (message.showsDetails = !message.showsDetails),
    },
    h("span.clip", {}, `to ${recipients}`),
    icon("down"),
  );
  return h(
    "article.message",
    { key: messageId, class: isOpen && "unfolded" },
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
      isOpen && iconButton("more", "More for this message", (event) => more(message, event)),
      isOpen ? details : h("p.soft.clip", { dir: "auto" }, message.snippet),
    ),
    isOpen &&
      h(".content", {}, message.showsDetails && facts(message), content(message), files(message)),
  );
}

/** @param {Person} person */
function calledAs(person) {
  return list.inboxes.some((one) => one.address === person.address) ? "me" : nameOf(person);
}

/** @param {Message} message */
function facts({ sender, to, cc, date }) {
  const lines = {
    From: inFull(sender),
    To: to.map(inFull).join(", "),
    Cc: cc.map(inFull).join(", "),
    Date: longTime(date),
  };
  const given = Object.entries(lines).filter(([, text]) => text);
  return h(
    "dl.facts",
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
      button("Try again", () => loadBody(message)),
    );
  if (!body) return problem || h("p.soft", { dir: "auto", "aria-busy": true }, message.snippet);
  const images = counted(body.blockedImages, "image");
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
    const label = [icon("file"), h("span.clip", {}, name), h("span.soft", {}, fileSize(size))];
    return h("li.file", {}, h("button.file-name", props, label));
  });
  return items.length > 0 && h("ul.files", { "aria-label": "Attachments" }, items);
}

/**
 * @param {Message} message
 * @param {Event} cause
 */
async function more(message, cause) {
  const { address } = message.sender;
  const sortAs = (/** @type {string} */ kind) => async () =>
    (await correct(address, kind)) && toast(`Mail from ${address} now counts as ${kind}`);
  const makeVip = async () => {
    message.vip = await addVip(address);
    if (message.vip) toast(`${address} is now a VIP`);
  };
  /** @type {Choice<() => unknown>[]} */
  const choices = [
    ...(reader.open?.thread?.reply
      ? [{ icon: "forward", label: "Forward", value: () => forward(message) }]
      : []),
    ...(message.vip ? [] : [{ icon: "crown", label: "Make this sender a VIP", value: makeVip }]),
    { icon: "reply", label: "This sender is a person", value: sortAs("person") },
    { icon: "news", label: "This sender is a newsletter", value: sortAs("newsletter") },
    { icon: "bell", label: "This sender is automated", value: sortAs("automated") },
  ];
  await (
    await choose(address, choices, { cause })
  )?.();
}
