// What the tools return, and what the modules hand each other. Only the type checker reads this.

type Json = Record<string, any>;

interface Tag {
  name: string;
  props: Json;
  children: (Tag | string)[];
}
type Child = Tag | string | number | false | null | undefined | Child[];

interface Boot {
  view: string;
  release?: string;
  publicUrl?: string;
  frameScript: string;
  web?: {
    user: string;
    csrfToken: string;
    links: Record<string, string>;
    docId?: string;
    version?: number;
  };
}

/** What surrounds a view: an MCP host, or a browser tab. */
interface Host {
  /** The arguments and result of the call that opened the view. */
  input: Promise<Json>;
  result: Promise<{ data: Json; meta: Json }>;
  call(tool: string, args: Json, idempotencyKey?: string): Promise<any>;
  openLink(url: string): Promise<boolean>;
  download(url: string, name: string): Promise<boolean>;
  tellModel(text: string, facts?: Json): void;
  say?(text: string): Promise<unknown>;
  toggleFullscreen?(): Promise<void>;
  isFullscreen?: boolean;
  onClose(work: () => Promise<unknown>): void;
}

interface Person {
  name: string;
  address: string;
}
interface Label {
  id: string;
  name: string;
}

interface Inbox {
  inboxId: string;
  name: string;
  address: string;
  source: "gmail" | "imap" | "import";
  state: "syncing" | "ready" | "needs_reconnect";
  health: Inbox["state"] | "failing" | "unreadable" | "suspended";
  problem: string | null;
  messages: number;
  syncedAt: string | null;
}

interface Row {
  inboxId: string;
  threadId: string;
  messageId: string;
  messageIds: string[];
  from: Person;
  people: Person[];
  outgoing: boolean;
  subject: string;
  snippet: string;
  date: string;
  unread: boolean;
  starred: boolean;
  vip: boolean;
  pending: boolean;
  kind: string;
  place: "inbox" | "archive" | "trash" | "spam";
  hasAttachments: boolean;
  hasDraft: boolean;
  labels: Label[];
  reasons: string[];
  to: Person[];
  fromMe: boolean;
  ask: string | null;
  dueAt: string | null;
  done: boolean;
  draftId: string | null;
  send: Send | null;
  reminder: { kind: "snooze" | "follow_up"; at: string; undoId?: string } | null;
  section: string | null;
  note: string | null;
  bounced: boolean;
  passage: string | null;
  matchedIn: string | null;
  /** It no longer matches the list, and stays while a thread is open. */
  lingers?: boolean;
}

/** A request to send a draft that has not left. */
interface Send {
  state: string;
  at: string | null;
  undoId: string;
  approvalUrl: string | null;
}

interface Rule {
  ruleId: string;
  name: string;
  query: string;
  actions: string[];
  labelIds: string[];
  inboxId: string | null;
  enabled: boolean;
  madeBy: string;
  count: number;
  lastRunAt: string | null;
}

interface Changed {
  undoId: string | null;
  changed: number;
  skipped: { messageId: string; reason: string }[];
}

interface ThreadList {
  rows: Row[];
  total: number | null;
  nextOffset: number | null;
  complete: boolean;
  counts: Record<string, number>;
  inboxes: Inbox[];
  notices: { text: string; url: string | null; dismissId: string | null }[];
  isNear: boolean;
  drafts: DraftRow[];
  sections: Record<string, number>;
  newRules: Rule[];
  labels: Label[];
}

interface ListParams {
  /** A filter, or one of the other lists in named_lists.js. */
  tab: string;
  query: string;
  inbox: string;
  offset: number;
  sort: string;
  searchSort: string;
  /** Of the brief. Empty for the top of each. */
  section: string;
  since: string;
  timeZone: string;
}

/** A change that is shown before the server has confirmed it. */
interface OptimisticUpdate {
  rows: Row[];
  patch?: (row: Row) => Partial<Row>;
  hide?: (row: Row) => boolean;
  /** For an undo: the position in the list that each row goes back to. */
  positions?: number[];
  /** How many loads had begun when the server accepted it. Any later load includes it. */
  acceptedAt?: number;
}

interface DraftRow {
  inboxId: string;
  draftId: string;
  to: Person[];
  subject: string;
  snippet: string;
  date: string;
  send: Send | null;
}

interface Body {
  html: string;
  blockedImages: number;
  hasQuotes: boolean;
  designed: boolean;
}

interface Message {
  messageId: string;
  sender: Person;
  to: Person[];
  cc: Person[];
  bcc: Person[];
  replyTo: Person[];
  date: string;
  snippet: string;
  unread: boolean;
  vip: boolean;
  attachments: { partId: string; filename: string; mimeType: string; size: number }[];
  body: Body | null;
  // The reader adds the rest.
  isOpen?: boolean;
  showsQuotes?: boolean;
  showsImages?: boolean;
  showsDetails?: boolean;
  isLoading?: boolean;
  error?: string;
}

interface Addressing {
  to: string;
  cc: string;
  warning: string;
}

interface Replies {
  messageId: string;
  sender: string;
  subject: string;
  reply: Addressing;
  replyAll: Addressing;
}

interface Alias extends Person {
  inboxId: string;
  signature: string;
  isDefault: boolean;
}

interface Thread {
  subject: string;
  row: Row | null;
  messages: Message[];
  draftId: string | null;
  otherDrafts: { draftId: string; subject: string; to: Person[] }[];
  replies: Replies | null;
  warnings: string[];
}

/** "sending" is the request to send. "leaving" lasts from its answer until the mail has gone. */
type DraftStatus =
  | "loading"
  | "unreadable"
  | "editing"
  | "sending"
  | "leaving"
  | "sent"
  | "scheduled"
  | "awaiting"
  | "discarded"
  | "gone";
interface Upload {
  size: number;
  file: File;
}
interface SaveRequest {
  tool: string;
  args: Json;
  key: string;
  typed: Partial<Fields>;
  added?: Upload[];
  removed?: string[];
  /** The draft in another inbox that this one takes the place of. */
  replaces?: Json;
}
type Field = "from" | "to" | "cc" | "bcc" | "subject" | "body";
type Fields = Record<Field, string>;
interface DraftFile {
  filename: string;
  size: number;
  attachment_id: string;
  message_id: string;
}

interface Choice<T> {
  label: string;
  value: T;
  hint?: string;
  icon?: string;
  checked?: boolean;
}

interface Shortcut {
  keys: string[];
  name: string;
  run(): unknown;
}

interface Sender {
  address: string;
  name: string;
  count: number;
  inInbox: number;
  unreadShare: number;
  lastDate: string;
  canUnsubscribe: boolean;
  inboxId: string;
  messageId: string;
  unsubscribedAt: string | null;
  unsubscribeMethod: string | null;
  wroteSince: boolean | null;
  isLeaving?: boolean;
}

interface Profile {
  vips: string[];
  senderKinds: Record<string, string>;
  attentionDays: number;
  waitingDays: number;
  timeZone: string | null;
  inboxNames: Record<string, string>;
}
