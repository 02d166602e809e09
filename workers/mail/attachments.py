"""Attached files: their text, their bytes, and signed links that download them."""

import json
from typing import NamedTuple

from index.clock import MINUTE, Clock
from index.errors import Invalid, NotFound
from index.notice import Notice
from index.records import ParsedMail
from index.state.cipher import Cipher
from ingest.compose import Attachment
from ingest.mime import attachments
from ingest.mime.body import is_enclosure
from workers.extract.documents import NO_TEXT_LAYER
from workers.extract.errors import NoText
from workers.extract.text import Extractor
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.lookup import StoredMessage, find_message
from workers.mail.originals import ROOT_PART, Originals, file_choices, is_draft_file_id, named_part
from workers.options import NodeOptions

DOWNLOADS_PATH = "/api/v1/downloads"
LINK_LASTS = 5 * MINUTE


class Download(NamedTuple):
    """What a link is for. It travels sealed in the link, so the link needs no key."""

    user_id: str
    inbox_id: str
    message_id: str
    part_id: str


class Link(NamedTuple):
    url: str
    expires_at: float


class FileText(NamedTuple):
    file: Attachment
    text: str | None
    link: Link
    notices: list[Notice]


class Attachments:
    """Reads a user's attachments, and makes and opens download links."""

    def __init__(
        self,
        mailboxes: Mailboxes,
        originals: Originals,
        extractor: Extractor,
        options: NodeOptions,
        clock: Clock,
    ) -> None:
        self._mailboxes = mailboxes
        self._originals = originals
        self._extractor = extractor
        self._cipher = Cipher(options.secret_key, "download")
        self._public_url = options.public_url
        self._clock = clock

    def file(self, user_id: str, inbox: str | None, message_id: str, file_id: str) -> Attachment:
        return self._originals.file(self._mailboxes.of(user_id, inbox), message_id, file_id)

    def text(
        self, user_id: str, inbox: str | None, message_id: str, part_id: str | None
    ) -> FileText:
        """Without `part_id`, it reads the message's only attachment."""
        message = find_message(self._mailboxes.of(user_id, inbox), message_id)
        part_id = part_id or _only_file_id(message.parsed())
        file = self._originals.file([message.mailbox], message_id, part_id)
        text, notices = None, []
        try:
            charset = dict(file.parameters).get("charset", "")
            text = self._extractor.text(user_id, file.mime_type, file.filename, file.data, charset)
        except NoText as refusal:
            notices.append(Notice("unreadable", str(refusal)))
        if text == NO_TEXT_LAYER:
            source = {"message_id": message_id, "attachment_id": part_id}
            hint = f"To see them, call pdf_open with source {json.dumps(source)} and render_pages."
            notices.append(Notice("unreadable", "This PDF's pages are pictures.", hint))
        return FileText(file, text, self._link(message, part_id), notices)

    def link(self, user_id: str, inbox: str | None, message_id: str, file_id: str) -> Link:
        """Raises `NotFound` at once if there is no such file."""
        message = find_message(self._mailboxes.of(user_id, inbox), message_id)
        if is_draft_file_id(file_id):
            self._originals.file([message.mailbox], message_id, file_id)
        else:
            named_part(message.parsed(), file_id)
        return self._link(message, file_id)

    def open_link(self, token: str) -> Download | None:
        """None if the link was altered, or has expired."""
        opened = self._cipher.unseal(token, tuple[Download, float])
        return opened[0] if opened and opened[1] > self._clock() else None

    def _link(self, message: StoredMessage, file_id: str) -> Link:
        (mailbox, card), expires_at = message, self._clock() + LINK_LASTS
        download = Download(mailbox.inbox.user_id, mailbox.id, card.id, file_id)
        token = self._cipher.seal((download, expires_at))
        return Link(f"{self._public_url}{DOWNLOADS_PATH}/{token}", expires_at)


def _only_file_id(mail: ParsedMail) -> str:
    """Logos and signatures count as attachments only if the message has no other file."""
    files = attachments(mail.body)
    files = list(filter(is_enclosure, files)) or files
    if not files:
        raise NotFound("This message has no attachment.", hint="get_message reads its text.")
    if len(files) > 1:
        choices = file_choices(mail)
        raise Invalid(f"This message has several attachments, so give a partId. {choices}")
    return files[0].part_id or ROOT_PART
