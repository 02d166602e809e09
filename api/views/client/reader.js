// Drawing the open thread.

import { ALL_ACTIONS, actionButtons, step } from "./commands.js";
import { composerView } from "./composer.js";
import { button, failure, icon, iconButton, notice, skeleton } from "./controls.js";
import { focusOn, h } from "./dom.js";
import { messageView } from "./message.js";
import { closeThread, forward, loadThread, openRow, reply } from "./reading.js";
import { counted } from "./words.js";

const FOLD_FROM = 3;

/** @param {import("./reading.js").Reading} open */
export function readerView(open) {
  const [row, { thread, error }] = [openRow(), open];
  const subject = thread?.subject ?? row?.subject;
  return h(
    "section.reader",
    { "aria-label": "Thread" },
    h(
      ".bar",
      {},
      iconButton("back", "Back to the list", closeThread, { keys: "u" }),
      h("span.rule"),
      row && actionButtons([row], ALL_ACTIONS),
      h("span.gap"),
      iconButton("up", "Previous thread", () => step(-1), { keys: "k", class: "roomy" }),
      iconButton("down", "Next thread", () => step(1), { keys: "j", class: "roomy" }),
    ),
    h(
      ".pages",
      { key: open.ref.threadId, tabindex: 0, role: "group", "aria-label": "Messages" },
      h(
        ".sheet",
        {},
        h(
          ".title",
          {},
          h("h2", { dir: "auto" }, subject === "" ? "(no subject)" : subject),
          row?.labels.map(({ name }) => h("span.mark", {}, name)),
        ),
        thread?.warnings.map((text) => notice("warn", text)),
        error && failure("This thread cannot be shown", error, () => loadThread(open)),
        thread ? [messages(open, thread), answer(open, thread)] : !error && skeleton(3),
      ),
    ),
  );
}

/**
 * A long run of read messages after the first is one line, until it is asked for.
 * @param {import("./reading.js").Reading} open
 * @param {Thread} thread
 */
function messages(open, { messages: all }) {
  const end = all.findIndex((one, at) => at > 0 && (one.isOpen || one.unread)) - 1;
  if (open.showsAll || end - 1 < FOLD_FROM) return all.map(messageView);
  const more = button(counted(end - 1, "earlier message"), () => (open.showsAll = true));
  return [messageView(all[0]), h(".earlier", {}, more), all.slice(end).map(messageView)];
}

/**
 * @param {import("./reading.js").Reading} open
 * @param {Thread} thread
 */
function answer({ draft }, { reply: one, replyAll: all }) {
  if (draft) return composerView(draft, { isReply: true, close: () => focusOn(".pages") });
  if (!one || !all) return null;
  return h(
    ".replies",
    {},
    button([icon("reply"), "Reply"], () => reply("reply"), { title: "Reply (r)" }),
    (all.to !== one.to || all.cc !== one.cc) &&
      button([icon("replyAll"), "Reply all"], () => reply("replyAll"), { title: "Reply all (a)" }),
    button([icon("forward"), "Forward"], () => forward(), { title: "Forward (f)" }),
  );
}
