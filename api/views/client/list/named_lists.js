// The filters and folders that the navigation offers.

/** @typedef {{name: string, icon: string, tab: string, query?: string, empty: string}} NamedList */

/** @type {NamedList[]} */
export const FILTERS = [
  {
    tab: "brief",
    name: "Brief",
    icon: "sun",
    empty: "You owe nothing, wait for nothing, and nothing is due.",
  },
  {
    tab: "needs",
    name: "Needs you",
    icon: "bell",
    empty: "No unread mail, and nothing from a VIP.",
  },
  {
    tab: "ranked",
    name: "Priority",
    icon: "rank",
    empty: "There is nothing in the inbox to rank.",
  },
  { tab: "reply", name: "To reply", icon: "reply", empty: "You have answered everyone." },
  { tab: "waiting", name: "Waiting", icon: "hourglass", empty: "Nobody owes you an answer." },
  {
    tab: "vip",
    name: "VIP",
    icon: "crown",
    empty: "No mail from a VIP. Name yours from a message's menu, or in triage.",
  },
  { tab: "today", name: "Today", icon: "calendar", empty: "Nothing has arrived today." },
  {
    tab: "since",
    name: "New",
    icon: "spark",
    empty: "Nothing has arrived since your last triage.",
  },
  {
    tab: "newsletters",
    name: "Newsletters",
    icon: "news",
    empty: "No newsletters are in the inbox.",
  },
  { tab: "all", name: "All", icon: "inbox", empty: "The inbox is empty." },
];

/** @type {NamedList[]} */
export const FOLDERS = [
  {
    tab: "search",
    query: "is:starred",
    name: "Starred",
    icon: "star",
    empty: "Press s on a thread to star it.",
  },
  {
    tab: "snoozed",
    name: "Snoozed",
    icon: "clock",
    empty: "Threads that you snooze or follow up on wait here.",
  },
  { tab: "drafts", name: "Drafts", icon: "file", empty: "Drafts by you or your agent wait here." },
  {
    tab: "scheduled",
    name: "Scheduled",
    icon: "timed",
    empty: "No mail is waiting to be sent later.",
  },
  { tab: "search", query: "in:sent", name: "Sent", icon: "send", empty: "You have sent nothing." },
  {
    tab: "search",
    query: 'label:"MCP/Done"',
    name: "Done",
    icon: "check",
    empty: "Press d on a thread to take it off your brief.",
  },
  { tab: "search", query: "in:spam", name: "Spam", icon: "spam", empty: "There is no spam." },
  { tab: "search", query: "in:trash", name: "Trash", icon: "trash", empty: "The trash is empty." },
];

/** @type {NamedList} It is offered only while it holds something. */
export const APPROVALS = {
  tab: "approvals",
  name: "To approve",
  icon: "alert",
  empty: "No send waits for your approval.",
};

/**
 * @param {string} name
 * @returns {NamedList}
 */
export function labelList(name) {
  return {
    tab: "search",
    query: `label:"${name}"`,
    name,
    icon: "label",
    empty: "No mail has this label. Press l on a thread to add it.",
  };
}

/** @param {{tab: string, query?: string}} params */
export function namedListOf({ tab, query = "" }) {
  const matches = (/** @type {NamedList} */ one) =>
    one.tab === tab && (one.query ?? query) === query;
  const label = tab === "search" && /^label:"([^"]+)"$/.exec(query);
  return (
    [...FILTERS, ...FOLDERS, APPROVALS].find(matches) ?? (label ? labelList(label[1]) : undefined)
  );
}
