// A draft being edited. Each save names the revision that it builds on, so no edit is lost.

import { host, randomToken, read, write } from "../host/host.js";
import { redraw } from "../shared/dom.js";
import { errorText } from "../shared/format.js";
import { addressOf, entriesNotIn } from "./addresses.js";
import { combined, merged } from "./merge.js";
import { blocksOf, htmlOfText, isFormatted, textOf } from "./rich_text.js";

/** @type {Field[]} */
const FIELDS = ["from", "to", "cc", "bcc", "subject", "body"];
/** A view shares the model's key, so this stops its reads from counting as the model's. */
export const FROM_VIEW = { from_view: true };
const AUTOSAVE_MS = 1500;
const MAX_FILE_BYTES = 25_000_000;

/** @type {Set<Draft>} Those that are on the screen, or on their way out. */
export const liveDrafts = new Set();
export const saving = { onStart() {} };

let draftCount = 0;

/** The state of one draft in a composer: autosave, merging and attachments. */
export class Draft {
  key = `draft-${++draftCount}`;
  id = "";
  revision = "";
  version = "";
  /** @type {DraftStatus} */
  status = "editing";
  /** @type {DraftFile[]} */
  files = [];
  /** @type {Upload[]} Chosen, and not saved yet. */
  adding = [];
  /** @type {string[]} */
  removing = [];
  /** @type {{signature?: boolean, quote?: false}} Asked for, and not saved yet. */
  extras = {};
  signature = "";
  quoted = "";
  /** The words have pictures, which the editor cannot hold. */
  hasPictures = false;
  /** @type {Field[]} Those that the person and someone else have both changed. */
  conflicts = [];
  /** @type {Partial<Record<Field, string[]>>} Typed as recipients, and no addresses. */
  unfinished = {};
  /** @type {SaveRequest | null} A save whose outcome is not known. It is repeated under its key. */
  request = null;
  /** @type {Json} Where its sending stands, as gmail_composer_status gives that. */
  sending = {};
  /** @type {Replies | undefined} */
  replies;
  error = "";
  note = "";
  warning = "";
  isSaving = false;
  /** It was sent or discarded elsewhere, and the page holds words that are saved nowhere. */
  isGone = false;
  isReviewing = false;
  showsQuote = false;
  /** How often a change from elsewhere has come in, and when one last added a recipient. */
  merges = 0;
  widenedAt = 0;
  /** @type {(before: DraftStatus) => void} */
  onChange = () => {};
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #timer = 0;

  /**
   * Nothing reaches Gmail until there is something to save. `body` is plain text.
   * @param {{inboxId?: string, threadId?: string, replyTo?: string, forwardOf?: string} & Partial<Fields>} start
   */
  constructor(start) {
    this.inboxId = start.inboxId ?? "";
    /** The inbox of the sender that was chosen. The next save moves the draft there. */
    this.chosenInboxId = "";
    this.threadId = start.threadId;
    /** With `forwardOf`, the id of a message. */
    this.replyTo = start.replyTo;
    this.forwardOf = start.forwardOf;
    this.fields = fieldsOf(start);
    /** What was last saved, as it was typed and as the server has it. */
    this.saved = { ...this.fields };
    this.stored = { ...this.fields };
    this.showsCopies = Boolean(start.cc);
  }

  /** @param {string} id */
  static find(id) {
    return [...liveDrafts].find((draft) => draft.id === id);
  }

  /**
   * @param {string} id
   * @param {string} [inboxId]
   */
  static open(id, inboxId) {
    const draft = Draft.find(id) ?? Object.assign(new Draft({ inboxId }), { id });
    if (!liveDrafts.has(draft)) draft.load();
    return draft;
  }

  get isDirty() {
    return this.status === "editing" && this.#hasEdits;
  }

  get ref() {
    return { draft_id: this.id, inbox: this.inboxId };
  }

  get #hasEdits() {
    const others = [...this.adding, ...this.removing, ...Object.keys(this.extras)];
    const isTyped = FIELDS.some((name) => this.fields[name] !== this.saved[name]);
    return isTyped || others.length > 0 || this.request !== null || this.#isMoving;
  }

  get #isMoving() {
    return ![this.inboxId, ""].includes(this.chosenInboxId);
  }

  async load() {
    this.status = "loading";
    try {
      const asked = read("gmail_get_draft", { ...this.ref, ...FROM_VIEW });
      const failure = await asked.then(
        (draft) => this.#merge(draft),
        (error) => error,
      );
      // A draft that is missing may be one that has just been sent.
      const sending = await this.#readStatus();
      if (failure && sending.version) throw failure;
      Object.assign(this, { sending, status: waitingStatus(sending) ?? "editing", error: "" });
    } catch (error) {
      this.status = statusOf(error) === 404 ? "gone" : "unreadable";
      this.error = errorText(error);
    }
    if (["sent", "gone"].includes(this.status)) this.onChange("loading");
  }

  /** Take in what an agent, Gmail or the approval page has changed, and retry a failed save. */
  async refresh() {
    if (this.isGone || !this.#isOpen) return;
    if (this.request && this.status === "editing") return this.save();
    // A look that fails is made again in a moment, so it shows no error.
    if (this.id) await this.#inTurn(() => this.#look()).catch(() => {});
  }

  get #isOpen() {
    return ["editing", "leaving", "scheduled", "awaiting"].includes(this.status);
  }

  /**
   * @param {Field} name
   * @param {string} value
   */
  edit(name, value) {
    this.fields[name] = value;
    this.saveSoon();
  }

  saveSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), AUTOSAVE_MS);
  }

  /** Resolves to whether everything is saved. */
  save() {
    clearTimeout(this.#timer);
    return this.attempt(async () => this.isDirty && this.store());
  }

  /** @param {"mine" | "theirs" | "both"} keep */
  resolveConflicts(keep) {
    for (const name of this.conflicts.splice(0)) {
      const [mine, theirs] = [this.fields[name], this.stored[name]];
      this.fields[name] = { mine, theirs, both: combined(name, mine, theirs) }[keep];
      this.saved[name] = theirs;
    }
    return this.save();
  }

  /** For a draft that is gone. The files that only it had are gone with it. */
  saveAsNew() {
    Object.assign(this, { id: "", files: [], removing: [], request: null, sending: {} });
    Object.assign(this, { isGone: false, conflicts: [], saved: fieldsOf({}) });
    return this.save();
  }

  /** @param {File[]} files */
  attach(files) {
    const sizes = [...this.files, ...this.adding, ...files].map((file) => file.size);
    const empty = files.find((file) => !file.size);
    if (empty || sizes.reduce((sum, size) => sum + size, 0) > MAX_FILE_BYTES) {
      this.error = empty ? `${empty.name} is empty.` : "Mail takes at most 25 MB of attachments.";
      return;
    }
    this.adding.push(...files.map((file) => ({ size: file.size, file })));
    return this.save();
  }

  /** @param {DraftFile} file */
  detach(file) {
    this.removing.push(file.attachment_id);
    return this.save();
  }

  async discard() {
    clearTimeout(this.#timer);
    const isDiscarded = await this.attempt(async () => {
      // A first save that is in doubt may have made the draft.
      if (this.request && !this.id) await this.#send(this.request);
      if (!this.id || this.isGone) return;
      await write("gmail_discard_draft", this.ref).catch(async (error) => {
        await this.#look().catch(() => {});
        throw error;
      });
    });
    if (isDiscarded) this.become("discarded");
  }

  /** @param {DraftStatus} status */
  become(status) {
    const before = this.status;
    if (status === before) return;
    this.status = status;
    if (this.id) this.tellModel(`This draft is now: ${status}.`);
    this.onChange(before);
    redraw();
  }

  /**
   * Resolves to whether the work succeeded. If not, the composer says why.
   * @param {() => Promise<unknown>} work
   */
  attempt(work) {
    return this.#inTurn(async () => {
      this.isSaving = true;
      redraw();
      try {
        await work();
        this.error = "";
        return true;
      } catch (error) {
        this.error = errorText(error);
        return false;
      } finally {
        this.isSaving = false;
        setTimeout(redraw);
      }
    });
  }

  /**
   * Saves all but the fields that are in conflict. Call it within `attempt`.
   * @returns {Promise<void>}
   */
  async store({ mayMerge = true } = {}) {
    if (this.isGone) throw new Error("This draft has been sent or discarded elsewhere.");
    try {
      if (this.request) await this.#send(this.request);
      if (!this.id || this.#isMoving) await this.#send(this.#creation());
      const update = await this.#update();
      if (update) await this.#send(update);
    } catch (error) {
      const mayHaveChanged = this.id && !this.request && [404, 409].includes(statusOf(error));
      if (!mayHaveChanged || !(await this.pullChanges().catch(() => false))) throw error;
      if (!mayMerge) throw new ChangedElsewhere();
      return this.store({ mayMerge: false });
    }
    if (this.conflicts.length) throw new ChangedElsewhere();
  }

  /** Merges the stored draft into this one. Resolves to whether it had changed elsewhere. */
  async pullChanges() {
    const fresh = await read("gmail_get_draft", { ...this.ref, ...FROM_VIEW }).catch((error) => {
      if (statusOf(error) === 404) this.#lose("gone");
      throw error;
    });
    this.version = fresh.editor.version;
    if (fresh.revision === this.revision) return false;
    const everyone = () => [this.fields.to, this.fields.cc, this.fields.bcc].join();
    const before = everyone();
    this.#merge(fresh);
    this.merges++;
    if (entriesNotIn(everyone(), before).length) this.widenedAt = Date.now();
    this.note = "Updated with changes made elsewhere";
    return true;
  }

  /** @param {string} text */
  tellModel(text) {
    host.tellModel(text, { draft_id: this.id, inbox_id: this.inboxId });
  }

  /**
   * One request at a time.
   * @template T
   * @param {() => Promise<T>} work
   */
  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #readStatus() {
    return read("gmail_composer_status", { ...this.ref, revision: this.revision });
  }

  async #look() {
    if (!this.#isOpen || this.request) return;
    let sending = await this.#readStatus().catch((error) => {
      if (statusOf(error) === 404) this.#lose("gone");
      throw error;
    });
    const hasChanged = sending.version && sending.version !== this.version;
    if (hasChanged && (await this.pullChanges())) sending = await this.#readStatus();
    if (!this.#isOpen) return;
    this.sending = sending;
    const waiting = waitingStatus(sending);
    if (waiting === "sent") return this.#lose("sent");
    const isInUse = this.isDirty || (this.isReviewing && waiting === "awaiting");
    const canBeUndone = this.status === "leaving" && waiting === "scheduled";
    if (this.#isOpen && !isInUse && !canBeUndone) this.become(waiting ?? "editing");
  }

  /** @param {"gone" | "sent"} status */
  #lose(status) {
    if (this.#hasEdits) this.isGone = true;
    else this.become(status);
  }

  /** @returns {SaveRequest} */
  #creation() {
    const typed = { ...this.fields };
    const [tool, source] = this.forwardOf
      ? ["gmail_forward", { message_id: this.forwardOf }]
      : this.replyTo
        ? ["gmail_reply_to_thread", { thread_id: this.threadId, message_id: this.replyTo }]
        : ["gmail_compose", {}];
    const attachments = this.#keptFiles.map(({ message_id, attachment_id }) => ({
      message_id,
      attachment_id,
    }));
    const inbox = this.chosenInboxId || this.inboxId;
    const args = { inbox, ...source, ...argumentsOf(typed, FIELDS), ...this.extras, attachments };
    return { tool, args, typed, key: randomToken(), replaces: this.id ? this.ref : undefined };
  }

  /** @returns {Promise<SaveRequest | null>} */
  async #update() {
    const isNew = (/** @type {Field} */ name) =>
      this.fields[name] !== this.saved[name] && !this.conflicts.includes(name);
    const names = FIELDS.filter(isNew);
    const typed = Object.fromEntries(names.map((name) => [name, this.fields[name]]));
    /** @type {Json} */
    const changes = { ...argumentsOf(this.fields, names), ...this.extras };
    const [added, removed] = [[...this.adding], [...this.removing]];
    if (added.length || removed.length) {
      const kept = this.#keptFiles.map(({ attachment_id }) => ({ attachment_id }));
      changes.attachments = [...kept, ...(await Promise.all(added.map(encode)))];
    }
    if (!Object.keys(changes).length) return null;
    const args = { ...this.ref, revision: this.revision, ...changes };
    return { tool: "gmail_update_draft", args, typed, key: randomToken(), added, removed };
  }

  get #keptFiles() {
    return this.files.filter((file) => !this.removing.includes(file.attachment_id));
  }

  /** @param {SaveRequest} request */
  async #send(request) {
    const { tool, args, key, typed, added = [], removed = [], replaces } = request;
    this.request = request;
    saving.onStart();
    const draft = await host.call(tool, { ...args, ...FROM_VIEW }, key).catch((error) => {
      if (!mayStillHappen(error)) this.request = null;
      throw error;
    });
    this.request = null;
    this.#setStored(draft);
    Object.assign(this.saved, typed);
    // A new forward with no subject is given one, which the next save takes off again.
    if (typed.subject === "") this.saved.subject = this.stored.subject;
    Object.assign(this.unfinished, draft.editor.unfinished);
    this.adding = this.adding.filter((one) => !added.includes(one));
    this.removing = this.removing.filter((id) => !removed.includes(id));
    for (const name of /** @type {const} */ (["signature", "quote"])) {
      if (this.extras[name] === args[name]) delete this.extras[name];
    }
    this.tellModel(
      "The user edited this draft. Read it again before you change it, and give its revision.",
    );
    if (replaces) await write("gmail_discard_draft", replaces);
  }

  /** @param {Json} fresh */
  #merge(fresh) {
    const theirs = fieldsOf(fresh);
    for (const name of FIELDS.filter((one) => theirs[one] !== this.stored[one])) {
      const [base, mine] = [this.stored[name], this.fields[name]];
      const isMine = mine !== this.saved[name] || this.unfinished[name]?.length;
      const isOpen = this.conflicts.includes(name);
      const both = isMine && mine !== theirs[name];
      const value = both ? merged(name, { base, mine, theirs: theirs[name] }) : theirs[name];
      if (value === null && !isOpen) this.conflicts.push(name);
      if (value === null || isOpen) continue;
      [this.fields[name], this.saved[name]] = [value, theirs[name]];
    }
    this.#setStored(fresh);
    this.showsCopies ||= Boolean(theirs.cc || theirs.bcc);
    if (this.isDirty) this.saveSoon();
  }

  /** @param {Json} draft */
  #setStored(draft) {
    const { draft_id: id, inbox_id: inboxId, revision, attachments: files, editor } = draft;
    Object.assign(this, { id, inboxId, revision, files, version: editor.version, note: "" });
    this.stored = fieldsOf(draft);
    [this.signature, this.quoted] = [draft.signature ?? "", draft.quoted ?? ""];
    this.hasPictures = /<img\b/i.test(editor.html ?? "");
    this.threadId = draft.thread_id;
    if (this.replyTo || this.forwardOf) return;
    [this.replyTo, this.forwardOf] = [editor.reply_to, editor.forward_of];
  }
}

export class ChangedElsewhere extends Error {
  message = "This draft was changed elsewhere. Check it before you send it.";
}

/** @param {Json} source */
function fieldsOf(source) {
  const texts = Object.fromEntries(FIELDS.map((name) => [name, source[name] ?? ""]));
  const html = source.editor?.html;
  const body = html ? blocksOf(html).join("") : htmlOfText(texts.body);
  return /** @type {Fields} */ ({ ...texts, from: addressOf(texts.from), body });
}

/**
 * @param {Fields} fields
 * @param {Field[]} names
 */
function argumentsOf(fields, names) {
  const given = Object.fromEntries(names.map((name) => [name, fields[name]]));
  if (!("body" in given)) return given;
  const html = isFormatted(fields.body) && { html: fields.body };
  return { ...given, body: textOf(fields.body), format: "text", ...html };
}

/**
 * @param {Json} sending
 * @returns {DraftStatus | undefined}
 */
function waitingStatus({ state }) {
  /** @type {Record<string, DraftStatus>} */
  const statuses = {
    scheduled: "scheduled",
    awaiting_approval: "awaiting",
    sending: "leaving",
    sent: "sent",
  };
  return statuses[state];
}

/** @param {any} error */
export function statusOf(error) {
  return Number(error.status) || 0;
}

/** No answer came, or the server has not decided yet. @param {any} error */
export function mayStillHappen(error) {
  const isRunning = statusOf(error) === 409 && error.hint === "Try again.";
  return isRunning || [0, 401, 429].includes(statusOf(error)) || statusOf(error) >= 500;
}

/** @param {Upload} upload */
function encode({ file }) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.onload = () =>
      resolve({
        filename: file.name,
        mime_type: file.type || "application/octet-stream",
        data_base64: String(reader.result).split(",").pop(),
      });
    reader.readAsDataURL(file);
  });
}
