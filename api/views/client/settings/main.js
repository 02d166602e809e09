// Settings in an MCP host. They are read-only here, as mail could steer an agent to change them.

import { read } from "../host/host.js";
import { boot } from "../shared/boot.js";
import { avatar, button, errorState, skeleton } from "../shared/controls.js";
import { dialogView } from "../shared/dialogs.js";
import { h, mount } from "../shared/dom.js";
import { errorText, longTime, pluralize } from "../shared/format.js";
import { connectGmail, openLink } from "../shared/links.js";
import { toastView } from "../shared/toast.js";

const STATES = {
  ready: ["good", "Up to date"],
  syncing: ["", "Syncing"],
  failing: ["danger", "Not up to date"],
  unreadable: ["danger", "Unreadable"],
  needs_reconnect: ["danger", "Needs reconnecting"],
  suspended: ["warn", "Suspended"],
};

/** @type {{inboxes: (Inbox & {push: Json})[], webhooks: Json[]} | undefined} */
let settings;
let error = "";

async function load() {
  try {
    const [{ inboxes }, { subscriptions }] = await Promise.all([
      read("list_inboxes"),
      read("webhook_list"),
    ]);
    const withPush = async (/** @type {Inbox} */ one) => ({
      ...one,
      push: await read("webhook_settings", { inbox: one.inboxId }),
    });
    const webhooks = subscriptions.filter(
      (/** @type {Json} */ one) => one.active || one.last_error,
    );
    settings = { inboxes: await Promise.all(inboxes.map(withPush)), webhooks };
  } catch (reason) {
    error = errorText(reason);
  }
}

/**
 * @param {Child} lead
 * @param {string} title
 * @param {string} text
 * @param {string[]} state Its tone and its name.
 * @param {Child} [action]
 */
function item(lead, title, text, [tone, name], action) {
  const description = h(".gap", {}, h("b.clip", { title }, title), h("p.soft", {}, text));
  return h("li", {}, lead, description, action || h("span.mark", { class: tone }, name));
}

/** @param {Inbox & {push: Json}} inbox */
function inboxItem(inbox) {
  const { name, address, source, health, problem, messages, push, inboxId } = inbox;
  const polled = push.push_available ? "Push is off, so it is polled" : "Polled for new mail";
  const pushed = push.watching ? "Push is on" : polled;
  const isDisconnected = health === "needs_reconnect";
  const arrival =
    problem ?? (source === "import" ? "Imported" : source === "imap" ? "By IMAP" : pushed);
  const facts = [name !== address && address, pluralize(messages, "message"), arrival].filter(
    Boolean,
  );
  const reconnect =
    isDisconnected && button("Reconnect", () => connectGmail(inboxId), { class: "primary" });
  return item(avatar(inbox), name, facts.join(" · "), STATES[health], reconnect);
}

/** @param {Json} webhook */
function webhookItem({ url, active, last_attempt_at: time, last_error: lastError }) {
  const text = lastError ?? (time ? `Last delivery ${longTime(time)}` : "Nothing delivered yet");
  return item(
    null,
    url,
    text,
    !active ? ["", "Ended"] : lastError ? ["warn", "Failing"] : ["good", "Active"],
  );
}

/**
 * @param {string} title
 * @param {Child[]} items
 * @param {string} none
 * @param {Child} [action]
 */
function group(title, items, none, action) {
  const content = items.length ? h("ul", {}, items) : h("p.soft", {}, none);
  return h("section", {}, h("header", {}, h("h2", {}, title), action), content);
}

mount(() => {
  if (!settings)
    return h(
      "main",
      {},
      error ? errorState("The settings cannot be shown", error, load) : skeleton(3),
    );
  const connect = button("Connect Gmail", () => connectGmail(), { class: "quiet" });
  return [
    h(
      "main.overview",
      {},
      group("Inboxes", settings.inboxes.map(inboxItem), "No inbox is connected.", connect),
      group(
        "Webhooks",
        settings.webhooks.map(webhookItem),
        "None. A webhook tells your own server about new mail.",
      ),
      h(
        "footer",
        {},
        h("p.soft", {}, "Change webhooks, keys and sending guards in your browser."),
        button("Open settings", () => openLink(`${boot.publicUrl}/settings`)),
      ),
    ),
    dialogView(),
    toastView(),
  ];
});

load();
addEventListener("focus", load);
