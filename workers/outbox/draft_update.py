"""Carrying an edit to Gmail: check it against the copy there, write it, keep what it replaced."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from index.errors import Conflict
from index.state import draft_records
from index.state.cipher import Cipher
from index.state.outbox import Action, Detail, State
from ingest.compose import Letter, read_letter, write_letter
from ingest.provider import DraftNotEditable, DraftRef, Fetched, Gone
from workers.inboxes.mailbox import Mailbox
from workers.mail.draft_reads import DraftReads
from workers.options import NodeOptions
from workers.outbox.draft_copies import drafts_since, has_signs, read_back, signs_of
from workers.outbox.draft_edit import DraftEdit, changed_fields, inverse_of
from workers.outbox.sending import follow_edit


class DraftUpdater:
    """Applies edits to drafts, and seals what each one replaces so that it can be undone."""

    def __init__(self, reads: DraftReads, options: NodeOptions) -> None:
        self._reads = reads
        self._cipher = Cipher(options.secret_key, "draft undo")

    def carry(self, mailbox: Mailbox, action: Action) -> None:
        assert action.draft_id
        edit = msgspec.msgpack.decode(mailbox.outbox.content(action), type=DraftEdit)
        # One lock for all the calls, so that no sync comes between the check and the write.
        with mailbox.provider.lock:
            if action.detail.replaces:
                _resume_replacing(mailbox, action)
            message = mailbox.provider.drafts.get(action.draft_id)
            letter = read_letter(message.raw)
            if _was_written(action, message, letter):
                mailbox.provider.drafts.drop_replaced(action.detail.message_id or "")
                mailbox.provider.drafts.store(action.draft_id, message)
            elif stored := self._write(mailbox, action, edit, message, letter):
                letter = stored
            else:
                return
        self._finish(mailbox, action, edit, letter)

    def stored_inverse(self, mailbox: Mailbox, action: Action) -> DraftEdit:
        """The edit that undoes a finished one."""
        inverse = self._cipher.unseal(mailbox.outbox.sealed_undo(action), DraftEdit)
        if inverse is None:
            raise Conflict("What this edit replaced is not kept any more, so it cannot be undone.")
        return replace(inverse, undoes=action.id, expected=action.detail.fingerprints)

    def _write(
        self, mailbox: Mailbox, action: Action, edit: DraftEdit, message: Fetched, letter: Letter
    ) -> Letter | None:
        """Returns the letter as Gmail stored it, or None if the edit has just been cancelled."""
        assert action.draft_id
        now, again = mailbox.clock(), action.state == State.STARTED
        if edit.undoes:
            self._refuse_if_changed(letter, edit.expected, "since that edit, so it was not undone")
        raw = write_letter(edit.applied_to(letter, again=again), now)
        written = read_letter(raw)
        if not (edit.revision or edit.undoes):
            self._refuse_if_unread(mailbox, action, edit, letter, written)
        changed = changed_fields(letter, written)
        detail = Detail(
            message_id=message.id,
            revision=written.revision,
            signs=signs_of(written),
            fields=sorted({*changed, *action.detail.fields}),
        )
        sealed = self._cipher.seal(inverse_of(letter, written)) if action.undoable else None
        with mailbox.outbox.writing() as writer:
            if not writer.move(action, State.STARTED, detail=detail, started_at=now):
                return None
            if changed and sealed:
                writer.keep_undo(action, sealed)
        try:
            saved = mailbox.provider.drafts.update(action.draft_id, raw, message.thread_id)
        except DraftNotEditable:
            saved = _replace(mailbox, action, raw, message.thread_id)
        stored = read_back(mailbox, action.draft_id)
        # Under another message id it has been edited again already, and not by this caller.
        return read_letter(stored.raw) if stored and stored.id == saved.message_id else written

    def _refuse_if_unread(
        self, mailbox: Mailbox, action: Action, edit: DraftEdit, letter: Letter, written: Letter
    ) -> None:
        assert action.draft_id
        seen = self._reads.last(mailbox, action.draft_id, action.actor or "")
        before, after = self._reads.fingerprints(letter), self._reads.fingerprints(written)
        at_stake = {name: seen[name] for name in edit.replaces if before[name] != after[name]}
        when = "and you have not read that version, so nothing was done"
        self._refuse_if_changed(letter, at_stake, when)

    def _refuse_if_changed(
        self, letter: Letter, expected: draft_records.Fingerprints, when: str
    ) -> None:
        found = self._reads.fingerprints(letter)
        if names := [name for name in expected if found[name] != expected[name]]:
            raise Conflict(f"Someone has changed the draft's {' and '.join(names)} {when}.")

    def _finish(self, mailbox: Mailbox, action: Action, edit: DraftEdit, letter: Letter) -> None:
        assert action.draft_id
        found, changed = self._reads.fingerprints(letter), action.detail.fields
        left = {name: found[name] for name in changed}
        now = mailbox.clock()
        with mailbox.outbox.writing() as writer:
            writer.move(
                action,
                State.DONE,
                detail=Detail(fields=changed, fingerprints=left),
                undoable=action.undoable and bool(changed),
                changed=int(bool(changed)),
            )
            if changed:
                follow_edit(writer, mailbox, action.draft_id, letter, is_undo=bool(edit.undoes))
            if edit.undoes:
                writer.mark_undone(edit.undoes, now)
            if action.actor and not edit.from_view:
                draft_records.note_read(
                    writer.connection, mailbox.id, action.draft_id, action.actor, left, now
                )


def _was_written(action: Action, message: Fetched, letter: Letter) -> bool:
    """Whether an earlier attempt took effect, and only its answer was lost."""
    meant = action.detail
    return message.id != meant.message_id and (
        letter.revision == meant.revision or has_signs(letter, meant.signs)
    )


def _replace(mailbox: Mailbox, action: Action, raw: bytes, thread_id: str) -> DraftRef:
    """Gmail can refuse to update a reply. A new draft takes its place, under the same id."""
    assert action.draft_id
    detail = replace(
        action.detail,
        replaces=mailbox.provider.drafts.server_id(action.draft_id),
        existing=[draft.draft_id for draft in mailbox.provider.drafts.refresh()],
    )
    mailbox.outbox.move(action, State.STARTED, detail=detail)
    made = mailbox.provider.drafts.create(raw, thread_id)
    _switch_to(mailbox, action, made.draft_id)
    _delete_replaced(mailbox, action)
    return made


def _resume_replacing(mailbox: Mailbox, action: Action) -> None:
    assert action.draft_id
    if mailbox.provider.drafts.server_id(action.draft_id) == action.detail.replaces:
        signs = action.detail.signs
        made = [id for id, letter in drafts_since(mailbox, action) if has_signs(letter, signs)]
        if not made:
            return
        _switch_to(mailbox, action, made[0])
    _delete_replaced(mailbox, action)


def _switch_to(mailbox: Mailbox, action: Action, new_id: str) -> None:
    """If the old draft was edited, sent or discarded meanwhile, the new one is dropped."""
    assert action.draft_id
    try:
        old = mailbox.provider.drafts.get(action.draft_id, raw=False)
        if old.id != action.detail.message_id:
            raise Conflict("The draft was changed in Gmail meanwhile, so nothing was done.")
    except (Gone, Conflict):
        with suppress(Gone):
            mailbox.provider.drafts.delete(new_id)
        raise
    with mailbox.outbox.writing() as writer:
        draft_records.note_replacement(writer.connection, mailbox.id, action.draft_id, new_id)
    mailbox.provider.drafts.redirect(action.draft_id, new_id)


def _delete_replaced(mailbox: Mailbox, action: Action) -> None:
    assert action.detail.replaces
    with suppress(Gone):
        mailbox.provider.drafts.delete_replaced(action.detail.replaces)
