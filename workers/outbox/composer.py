"""Making, editing and discarding drafts. Nothing here sends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from index.errors import Invalid, TooLarge
from index.labels import UNSENT
from index.state.outbox import AUTOSAVE, Action
from ingest.compose import Attachment, Letter, forward, recipients, reply_to
from ingest.compose.writing import MAX_LETTER_BYTES
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.drafts import Drafts, OpenDraft, require_sending, senders_of
from workers.mail.lookup import find_message, whole_thread
from workers.mail.originals import Originals
from workers.outbox.draft_discard import stop_sends
from workers.outbox.draft_edit import DraftEdit
from workers.outbox.draft_queue import DraftQueue
from workers.outbox.requester import Requester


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
    body: str
    files: Sequence[Attachment | FileCopy]


@dataclass(frozen=True)
class Composer:
    """Each call returns once the provider has the draft. `reader` is as in `Drafts.open`."""

    mailboxes: Mailboxes
    drafts: Drafts
    originals: Originals
    queue: DraftQueue

    def compose(
        self,
        requester: Requester,
        inbox: str | None,
        content: Content,
        thread_id: str | None,
        reader: str,
    ) -> OpenDraft:
        """With a thread, it is a reply to exactly the people that `content` names."""

        def accept() -> Action:
            if thread_id:
                mailbox, letter = self._reply(requester, inbox, thread_id, to_all=False)
            else:
                mailbox = self.mailboxes.one(requester.user_id, inbox)
                require_sending(mailbox)
                senders, named = senders_of(mailbox), (inbox or "").strip().lower()
                letter = Letter(next((one for one in senders if one.address == named), senders[0]))
            letter.to, letter.cc = recipients(content.to or "", "to"), []
            letter.subject = (content.subject or "").strip() or letter.subject
            letter.text = content.body
            self._add_copies(requester, letter, content)
            verb = "reply" if thread_id else "compose"
            return self.queue.create(requester, mailbox, verb, letter, thread_id)

        return self._saved(requester, accept, reader)[0]

    def reply(
        self,
        requester: Requester,
        inbox: str | None,
        content: Content,
        thread_id: str,
        reader: str,
        *,
        to_all: bool,
    ) -> OpenDraft:
        def accept() -> Action:
            mailbox, letter = self._reply(requester, inbox, thread_id, to_all=to_all)
            if content.to:
                letter.to = recipients(content.to, "to")
                named = {person.address.lower() for person in letter.to}
                letter.cc = [person for person in letter.cc if person.address.lower() not in named]
            if not letter.to:
                raise Invalid("This thread has nobody but the user to reply to. Give `to`.")
            letter.subject, letter.text = content.subject or letter.subject, content.body
            self._add_copies(requester, letter, content)
            return self.queue.create(requester, mailbox, "reply", letter, thread_id)

        return self._saved(requester, accept, reader)[0]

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
            letter = forward(self.originals.of(message), content.body, senders_of(mailbox))
            letter.to = to
            self._add_copies(requester, letter, content)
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
    ) -> tuple[OpenDraft, str | None]:
        """Apply the edit and attach the files. Returns the draft, and the edit's undo id."""

        def accept() -> Action:
            mailbox = self.drafts.find(requester.user_id, inbox, draft_id, fresh=False).mailbox
            whole = replace(edit, add_files=self._files(requester, files))
            verb = AUTOSAVE if edit.from_view or requester.method == "session" else "update draft"
            return self.queue.update(requester, mailbox, draft_id, whole, verb)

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

    def _reply(
        self, requester: Requester, inbox: str | None, thread_id: str, *, to_all: bool
    ) -> tuple[Mailbox, Letter]:
        (mailbox, cards, _), _ = whole_thread(
            self.mailboxes.of(requester.user_id, inbox), thread_id
        )
        require_sending(mailbox)
        labels = mailbox.index.lists.labels_of(card.key for card in cards)
        mail = mailbox.index.parsed(key for key in labels if labels[key].isdisjoint(UNSENT))
        bodies = [mail[key].body for key in sorted(mail)]
        return mailbox, reply_to(bodies, senders_of(mailbox), reply_all=to_all)

    def _add_copies(self, requester: Requester, letter: Letter, content: Content) -> None:
        # Added to those of a reply to all, who must not drop out unnoticed.
        copies = (*letter.cc, *recipients(content.cc or "", "cc"))
        letter.cc = list({person.address.lower(): person for person in copies}.values())
        letter.bcc = recipients(content.bcc or "", "bcc")
        files = (*letter.files, *self._files(requester, content.files))
        letter.files = list({file.id: file for file in files}.values())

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
