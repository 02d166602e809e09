// A draft being edited. Each save names the revision that it builds on, so no edit is lost.

import { host, read, write } from "../host/host.js";
import { Refusal, boot } from "../shared/boot.js";
import { askToConfirm } from "../shared/dialogs.js";
import { redraw } from "../shared/dom.js";
import { errorText, longTime } from "../shared/format.js";

/** @type {Field[]} */
const FIELDS = ["to", "cc", "bcc", "subject", "body"];
/** @type {Record<string, string>} */
const WAITING_STATUS = { scheduled: "scheduled", awaiting_approval: "awaiting" };
const SEND_TOKEN = "mailpane/sendToken";
/** A view shares the model's key, so this stops its reads from counting as the model's. */
const FROM_VIEW = { from_view: true };
const AUTOSAVE_MS = 1500;
const MAX_FILE_BYTES = 25_000_000;

let draftCount = 0;

/** @param {Json} source */
function fieldsOf(source) {
  return /** @type {Fields} */ (
    Object.fromEntries(FIELDS.map((name) => [name, source[name] ?? ""]))
  );
}

/** The state of one draft in a composer: autosave, merging, attachments and sending. */
export class Draft {
  key = `draft-${++draftCount}`;
  id = "";
  revision = "";
  /** @type {"loading" | "unreadable" | "editing" | "sending" | "sent" | "scheduled" | "awaiting" | "discarded" | "gone"} */
  status = "editing";
  /** @type {DraftFile[]} */
  files = [];
  /** @type {File[]} */
  uploading = [];
  /** @type {Field[]} Those that the person and someone else have both changed. */
  conflicts = [];
  /** @type {Json} What gmail_send answered. */
  outcome = {};
  error = "";
  note = "";
  isSaving = false;
  /** @type {Field | null} A half-typed address is left out of a save. */
  typingIn = null;
  /** @type {(draft: Draft) => void} */
  onEnd = () => {};
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #timer = 0;
  #merges = 0;

  /**
   * Nothing reaches Gmail until there is something to save.
   * @param {{inboxId?: string, sender?: string, replyTo?: string, forwardOf?: string} & Partial<Fields>} start
   */
  constructor(start) {
    this.inboxId = start.inboxId ?? "";
    this.sender = start.sender ?? "";
    this.replyTo = start.replyTo;
    this.forwardOf = start.forwardOf;
    this.fields = fieldsOf(start);
    /** What was last saved, as it was typed and as the server has it. */
    this.saved = fieldsOf(start);
    this.stored = fieldsOf(start);
    this.showsCopies = Boolean(start.cc);
  }

  /**
   * @param {string} id
   * @param {string} [inboxId]
   */
  static open(id, inboxId) {
    const draft = Object.assign(new Draft({ inboxId }), { id });
    draft.load();
    return draft;
  }

  get isDirty() {
    return (
      this.status === "editing" && FIELDS.some((name) => this.fields[name] !== this.saved[name])
    );
  }

  get #ref() {
    return { draft_id: this.id, inbox: this.inboxId };
  }

  async load() {
    this.status = "loading";
    try {
      const asked = [
        read("gmail_get_draft", { ...this.#ref, ...FROM_VIEW }),
        read("get_triage_activity", { limit: 50 }),
      ];
      const [draft, { actions }] = await Promise.all(asked);
      this.#merge(draft);
      // An edit would hold a send that is waiting, so the person is shown that first.
      const isWaiting = (/** @type {Json} */ one) =>
        one.draftId === this.id && WAITING_STATUS[one.state];
      const send = actions.find(isWaiting);
      const approvals = `${boot.publicUrl ?? location.origin}/approvals`;
      if (send)
        this.outcome = { send_at: send.dueAt, undo_id: send.undoId, approval_url: approvals };
      Object.assign(this, { status: send ? WAITING_STATUS[send.state] : "editing", error: "" });
    } catch (error) {
      this.status = error instanceof Refusal && error.status === 404 ? "gone" : "unreadable";
      this.error = errorText(error);
    }
  }

  /** Take in what the agent or Gmail has changed. */
  refresh() {
    if (this.id && this.status === "editing" && !this.isDirty)
      this.#enqueue(() => this.#pullChanges());
  }

  /**
   * @param {Field} name
   * @param {string} value
   */
  edit(name, value) {
    this.fields[name] = value;
    clearTimeout(this.#timer);
    // A forward is made once, at the end: editing its text later would drop the original's HTML.
    if (this.id || !this.forwardOf) this.#timer = setTimeout(() => this.save(true), AUTOSAVE_MS);
  }

  /** Resolves to whether everything is saved. */
  save(whileTyping = false) {
    return this.#enqueue(async () => {
      if (this.isDirty) await this.#store({}, whileTyping ? this.typingIn : null);
    });
  }

  /** @param {"mine" | "theirs"} keep */
  resolveConflicts(keep) {
    for (const name of this.conflicts.splice(0)) {
      this.saved[name] = this.stored[name];
      if (keep === "theirs") this.fields[name] = this.stored[name];
    }
    return this.save();
  }

  /** @param {File[]} files */
  async attach(files) {
    const sizes = [...this.files, ...this.uploading, ...files].map((file) => file.size);
    const empty = files.find((file) => !file.size);
    if (empty || sizes.reduce((sum, size) => sum + size, 0) > MAX_FILE_BYTES) {
      this.error = empty ? `${empty.name} is empty.` : "Mail takes at most 25 MB of attachments.";
      return;
    }
    this.uploading.push(...files);
    await this.#enqueue(async () => this.#store({ add: await Promise.all(files.map(upload)) }));
    this.uploading = this.uploading.filter((file) => !files.includes(file));
  }

  /** @param {DraftFile} file */
  detach(file) {
    return this.#enqueue(() => this.#store({ remove: file.attachment_id }));
  }

  /** @param {Date} [at] */
  async send(at) {
    if (this.status !== "editing") return;
    if (!(this.fields.to + this.fields.cc + this.fields.bcc).trim()) {
      this.error = "Add a recipient.";
      return;
    }
    const [merges, mustSave] = [this.#merges, this.isDirty || !this.id];
    const attaching = this.uploading.length ? this.#queue : true;
    this.status = "sending";
    const isSent = await this.#enqueue(async () => {
      // Only what the person saw is sent, so a failed upload or a change from elsewhere stops it.
      if (!(await attaching)) throw new Error(this.error);
      if (this.#merges !== merges || this.conflicts.length) throw new ChangedElsewhere();
      if (mustSave) await this.#store({}, null, { mayMerge: false });
      this.outcome = await this.#confirmRecipients(await this.#requestSend(at));
    });
    const { awaiting_approval: isAwaiting, scheduled, isWithdrawn } = this.outcome;
    if (isSent && !isWithdrawn)
      this.#end(isAwaiting ? "awaiting" : scheduled ? "scheduled" : "sent");
    else if (this.status === "sending") this.status = "editing";
  }

  /**
   * Call gmail_send. If the thread was answered meanwhile, the person decides.
   * @param {Date} [at]
   * @returns {Promise<Json>}
   */
  async #requestSend(at, again = false) {
    const args = { ...this.#ref, revision: this.revision, send_at: at?.toISOString(), again };
    return write("gmail_send", args).catch(async (error) => {
      if (await this.#pullChanges().catch(() => false)) throw new ChangedElsewhere();
      if (!error.message.includes("again: true")) throw error;
      const isWanted = await askToConfirm(
        "Send a second reply?",
        "Another message of yours has gone in this thread since this draft was written.",
        "Send anyway",
      );
      return isWanted ? this.#requestSend(at, true) : { isWithdrawn: true };
    });
  }

  /**
   * Asks the person about new recipients. Only a view gets the token that confirms them.
   * @param {Json} outcome
   * @returns {Promise<Json>}
   */
  async #confirmRecipients(outcome) {
    const token = outcome._meta?.[SEND_TOKEN];
    if (!token) return outcome;
    const later = outcome.send_at ? ` It would go ${longTime(outcome.send_at)}.` : "";
    const isWanted = await askToConfirm(
      "Send to someone new?",
      `You have never written to ${outcome.new_recipients.join(", ")}.${later}`,
      "Yes, send it",
    );
    if (isWanted) return write("gmail_composer_confirm", { token });
    await write("undo_view_action", { undoId: outcome.undo_id });
    return { isWithdrawn: true };
  }

  /** Show a draft that awaits approval, so that it can be read and sent from here. */
  review() {
    this.status = "editing";
  }

  async cancelSend() {
    const undo = () => write("undo_view_action", { undoId: this.outcome.undo_id });
    if (!(await this.#enqueue(undo))) return;
    this.status = "editing";
    this.#tellModel("The user cancelled the sending of this draft.");
  }

  async discard() {
    const discard = async () => this.id && write("gmail_discard_draft", this.#ref);
    if (await this.#enqueue(discard)) this.#end("discarded");
  }

  /** @param {Draft["status"]} status */
  #end(status) {
    this.status = status;
    if (this.id) this.#tellModel(`The user is done with this draft. It is now: ${status}.`);
    this.onEnd(this);
  }

  /**
   * One request at a time. Resolves to whether the work succeeded.
   * @param {() => Promise<unknown>} work
   */
  #enqueue(work) {
    clearTimeout(this.#timer);
    const done = this.#queue.then(async () => {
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
    this.#queue = done;
    return done;
  }

  /**
   * @param {{add?: Json[], remove?: string}} files
   * @param {Field | null} [leftOut]
   * @returns {Promise<void>}
   */
  async #store(files, leftOut, { mayMerge = true } = {}) {
    if (this.conflicts.length) throw new ChangedElsewhere();
    const typed = { ...this.fields, ...(leftOut && { [leftOut]: this.saved[leftOut] }) };
    if (!this.id) await this.#create(typed);
    const names = FIELDS.filter((name) => typed[name] !== this.saved[name]);
    if (!names.length && !files.add && !files.remove) return;
    /** @type {Json} */
    const changes = Object.fromEntries(names.map((name) => [name, typed[name]]));
    if (files.add || files.remove) {
      const kept = this.files.map((file) => file.attachment_id).filter((id) => id !== files.remove);
      changes.attachments = [...kept.map((id) => ({ attachment_id: id })), ...(files.add ?? [])];
    }
    try {
      const args = { ...this.#ref, ...FROM_VIEW, revision: this.revision, ...changes };
      this.#setStored(await write("gmail_update_draft", args));
    } catch (error) {
      if (!(await this.#pullChanges().catch(() => false))) throw error;
      if (!mayMerge) throw new ChangedElsewhere();
      return this.#store(files, leftOut, { mayMerge: false });
    }
    this.saved = typed;
    this.#tellModel(
      "The user edited this draft. Read it again before you change it, and give its revision.",
    );
  }

  /** @param {Fields} typed For a forward, the quoted original is added to its body. */
  async #create(typed) {
    const [tool, source] = this.forwardOf
      ? ["gmail_forward", { message_id: this.forwardOf }]
      : ["gmail_compose", { in_reply_to_thread_id: this.replyTo }];
    const { subject, ...rest } = typed;
    const args = { inbox: this.inboxId, ...source, ...rest, ...(!this.forwardOf && { subject }) };
    this.#setStored(await write(tool, { ...args, ...FROM_VIEW }));
    const isSubjectMine = subject !== this.saved.subject;
    if (this.forwardOf) {
      const original = this.stored.body.slice(this.stored.body.indexOf("---------- Forwarded"));
      const isUntouched = this.fields.body === typed.body;
      this.fields.body = isUntouched ? this.stored.body : `${this.fields.body}\n\n${original}`;
      typed.body = this.stored.body;
    }
    this.saved = {
      ...typed,
      ...(this.forwardOf && isSubjectMine && { subject: this.stored.subject }),
    };
  }

  /** Merges the stored draft into this one. Resolves to whether it had changed elsewhere. */
  async #pullChanges() {
    const fresh = await read("gmail_get_draft", { ...this.#ref, ...FROM_VIEW }).catch((error) => {
      // A draft with unsaved edits stays open, so that they can be copied out.
      if (error.status === 404 && this.status === "editing" && !this.isDirty) this.#end("gone");
      throw error;
    });
    if (fresh.revision === this.revision) return false;
    this.#merge(fresh);
    this.#merges++;
    this.note = "Updated with changes made elsewhere";
    return true;
  }

  /** @param {Json} fresh */
  #merge(fresh) {
    const theirs = fieldsOf(fresh);
    for (const name of FIELDS.filter((one) => theirs[one] !== this.stored[one])) {
      const isMine = this.fields[name] !== this.saved[name] && this.fields[name] !== theirs[name];
      if (!isMine) this.fields[name] = this.saved[name] = theirs[name];
      else if (!this.conflicts.includes(name)) this.conflicts.push(name);
    }
    this.#setStored(fresh);
    this.showsCopies ||= Boolean(theirs.cc || theirs.bcc);
  }

  /** @param {Json} draft */
  #setStored(draft) {
    const { draft_id: id, inbox_id: inboxId, revision, attachments: files, from } = draft;
    Object.assign(this, { id, inboxId, revision, files, sender: from ?? "", note: "" });
    this.stored = fieldsOf(draft);
  }

  /** @param {string} text */
  #tellModel(text) {
    host.tellModel(text, { draft_id: this.id, inbox_id: this.inboxId });
  }
}

class ChangedElsewhere extends Error {
  message = "This draft was changed elsewhere. Check it before you send it.";
}

/** @param {File} file */
function upload(file) {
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
