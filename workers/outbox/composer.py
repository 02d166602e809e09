"""Making, editing and discarding drafts. Nothing here sends."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from index.errors import Invalid, Refusal, TooLarge
from index.records import Address, Alias
from index.sort_key import time_of
from index.state.outbox import AUTOSAVE, Action
from index.state.profiles import Profiles
from ingest.compose import Attachment, Letter, forward, read_letter, recipients, reply_to
from ingest.compose.quoting import quoted
from ingest.compose.reading import named_pictures
from ingest.compose.sections import Sections, joined, signature_of, split
from ingest.compose.senders import alias_named, alias_of, default_alias, typed_sender, with_sender
from ingest.compose.words import Words
from ingest.compose.writing import MAX_LETTER_BYTES
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, only
from workers.mail.addressing import left_out_text, position_of, sent_and_received
from workers.mail.drafts import Drafts, OpenDraft, require_sending, senders_of
from workers.mail.lookup import StoredMessage, find_message
from workers.mail.originals import Originals
from workers.mail.times import written_time, zone_of
from workers.outbox.draft_discard import stop_sends
from workers.outbox.draft_edit import DraftEdit
from workers.outbox.draft_queue import DraftQueue
from workers.outbox.requester import Requester

MAX_QUOTED_BYTES = 10_000_000
"""A larger message is quoted without its pictures."""


class FileCopy(NamedTuple):
    """A file to take from another message."""

    message_id: str
    attachment_id: str
    filename: str | None


class Content(NamedTuple):
    """A new draft, as its author typed it."""

    to: str | None
    cc: str | None
    bcc: str | None
    subject: str | None
    words: Words
    files: Sequence[Attachment | FileCopy]
    sender: str | None = None
    is_signed: bool = True


class Answering(NamedTuple):
    thread_id: str
    message_id: str | None
    """None for the latest."""
    to_all: bool
    quotes: bool
    finds_recipients: bool
    """If not, it goes to exactly the people that its content names."""


class Restyle(NamedTuple):
    """The parts of an edit that depend on the inbox's aliases."""

    sender: str | None = None
    is_signed: bool | None = None


@dataclass(frozen=True)
class Composer:
    """Each call returns once the provider has the draft. `reader` is as in `Drafts.open`."""

    mailboxes: Mailboxes
    drafts: Drafts
    originals: Originals
    queue: DraftQueue
    profiles: Profiles

    def compose(
        self, requester: Requester, inbox: str | None, content: Content, reader: str
    ) -> OpenDraft:
        def accept() -> Action:
            mailbox = self._writing_inbox(requester, inbox, content.sender)
            require_sending(mailbox)
            mine = senders_of(mailbox)
            # An inbox's own address only names the inbox. One of its aliases names that alias.
            named = alias_of(Address("", (inbox or "").strip()), mine[1:])
            letter = Letter((named or default_alias(mine)).person)
            letter.to = recipients(content.to or "", "to")
            letter = self._filled(requester, letter, content, mine)
            return self.queue.create(requester, mailbox, "compose", letter, None)

        return self._saved(requester, accept, reader)[0]

    def reply(
        self, requester: Requester, inbox: str | None, content: Content, how: Answering, reader: str
    ) -> OpenDraft:
        left_out: list[str] = []

        def accept() -> Action:
            mailboxes = self.mailboxes.of(requester.user_id, inbox)
            mailbox, messages = sent_and_received(mailboxes, how.thread_id)
            mine, at = senders_of(mailbox), position_of(how.message_id, messages)
            bodies = [body for _, body in messages]
            letter, answers, unusable = reply_to(bodies, mine, reply_all=how.to_all, at=at)
            if content.to or not how.finds_recipients:
                letter.to = recipients(content.to or "", "to")
                named = {person.address.lower() for person in letter.to}
                letter.cc = [person for person in letter.cc if person.address.lower() not in named]
            elif not letter.to:
                why = "This thread has nobody but the user to reply to."
                raise Invalid(f"{left_out_text(unusable) or why} Give `to`.")
            if how.to_all or (how.finds_recipients and not content.to):
                left_out.extend(unusable)
            if how.quotes:
                letter = self._quoting(letter, StoredMessage(mailbox, messages[answers][0]))
            letter = self._filled(requester, letter, content, mine)
            return self.queue.create(requester, mailbox, "reply", letter, how.thread_id)

        return self._saved(requester, accept, reader)[0]._replace(left_out=left_out)

    def forward(
        self,
        requester: Requester,
        inbox: str | None,
        content: Content,
        message_id: str,
        reader: str,
    ) -> OpenDraft:
        def accept() -> Action:
            to = recipients(content.to or "", "to")
            message = find_message(self.mailboxes.of(requester.user_id, inbox), message_id)
            mailbox, card = message
            require_sending(mailbox)
            mine = senders_of(mailbox)
            letter = forward(self.originals.of(message), mine)
            letter.to = to
            letter = self._filled(requester, letter, content, mine)
            return self.queue.create(requester, mailbox, "forward", letter, card.thread_id)

        return self._saved(requester, accept, reader)[0]

    def edit(
        self,
        requester: Requester,
        inbox: str | None,
        draft_id: str,
        edit: DraftEdit,
        files: Sequence[Attachment | FileCopy] = (),
        reader: str = "",
        restyle: Restyle | None = None,
    ) -> tuple[OpenDraft, str | None]:
        """Apply the edit and attach the files. Returns the draft, and the edit's undo id."""

        def accept() -> Action:
            found = self.drafts.find(requester.user_id, inbox, draft_id, fresh=False)
            whole = replace(edit, add_files=self._files(requester, files))
            if restyle:
                whole = _restyled(whole, restyle, self.drafts.open(found))
            verb = AUTOSAVE if edit.from_view or requester.method == "session" else "update draft"
            return self.queue.update(requester, found.mailbox, draft_id, whole, verb)

        draft, action = self._saved(requester, accept, reader)
        return draft, action.id if action.undoable else None

    def discard(self, requester: Requester, inbox: str | None, draft_id: str) -> None:
        def accept() -> Action:
            mailbox = self.drafts.find(requester.user_id, inbox, draft_id, fresh=False).mailbox
            stop_sends(mailbox, draft_id)
            return self.queue.discard(requester, mailbox, draft_id)

        self.queue.once(requester, accept)

    def _saved(
        self, requester: Requester, accept: Callable[[], Action], reader: str
    ) -> tuple[OpenDraft, Action]:
        action = self.queue.once(requester, accept)
        found = self.drafts.find(
            action.user_id, action.inbox_id, action.draft_id or "", fresh=False
        )
        return self.drafts.open(found, reader), action

    def _writing_inbox(
        self, requester: Requester, inbox: str | None, sender: str | None
    ) -> Mailbox:
        mailboxes = self.mailboxes.of(requester.user_id, inbox)
        address = typed_sender(sender).address.lower() if sender else None
        able = [one for one in mailboxes if one.provider.capabilities.sends]
        return only([one for one in able if address in one.inbox.addresses] or mailboxes)

    def _quoting(self, letter: Letter, message: StoredMessage) -> Letter:
        body, zone = message.parsed().body, zone_of(self.profiles.of(message.mailbox.inbox.user_id))
        quote = quoted(body, written_time(time_of(message.card.key), zone))
        pictures: list[Attachment] = []
        if named_pictures(quote.html) and body.size <= MAX_QUOTED_BYTES:
            # A reply is worth more than the pictures in its quote.
            with suppress(Refusal):
                pictures = read_letter(self.originals.of(message), unwrap=True).inline
        return joined(letter, Sections(Words(), quoted=quote), pictures)

    def _filled(
        self, requester: Requester, letter: Letter, content: Content, mine: Sequence[Alias]
    ) -> Letter:
        alias = (
            alias_named(content.sender, mine) if content.sender else alias_of(letter.sender, mine)
        )
        assert alias
        letter = with_sender(letter, alias.person, alias.reply_to)
        letter.subject = (content.subject or "").strip() or letter.subject
        # Added to those of a reply to all, who must not drop out unnoticed.
        copies = (*letter.cc, *recipients(content.cc or "", "cc"))
        letter.cc = list({person.address.lower(): person for person in copies}.values())
        letter.bcc = recipients(content.bcc or "", "bcc")
        files = (*letter.files, *self._files(requester, content.files))
        letter.files = list({file.id: file for file in files}.values())
        signature = signature_of(alias.signature if content.is_signed else "")
        return joined(letter, Sections(content.words, signature, split(letter).quoted))

    def _files(
        self, requester: Requester, wanted: Sequence[Attachment | FileCopy]
    ) -> list[Attachment]:
        files, size = [], 0
        for one in wanted:
            files.append(self._copied(requester, one) if isinstance(one, FileCopy) else one)
            if (size := size + len(files[-1].data)) > MAX_LETTER_BYTES * 3 // 4:
                raise TooLarge("A message takes at most 25 MB of attachments.")
        return files

    def _copied(self, requester: Requester, copy: FileCopy) -> Attachment:
        mailboxes = self.mailboxes.of(requester.user_id)
        file = self.originals.file(mailboxes, copy.message_id, copy.attachment_id)
        name = copy.filename or file.filename
        return Attachment(name, file.mime_type, file.data, parameters=file.parameters)


def _restyled(edit: DraftEdit, restyle: Restyle, draft: OpenDraft) -> DraftEdit:
    """Another sender brings its own signature, unless the author changed or removed the last."""
    mine = senders_of(draft.mailbox)
    alias = before = alias_of(draft.letter.sender, mine) or default_alias(mine)
    is_signed = restyle.is_signed
    if restyle.sender is not None:
        alias = alias_named(restyle.sender, mine) if restyle.sender.strip() else default_alias(mine)
        edit = replace(edit, sender=alias.person, reply_to=alias.reply_to)
        found, usual = split(draft.letter).signature, signature_of(before.signature)
        if is_signed is None and found.undashed.split() == usual.undashed.split():
            is_signed = True
    if is_signed is None:
        return edit
    return replace(edit, signature=signature_of(alias.signature if is_signed else ""))
