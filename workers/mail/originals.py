"""Messages as they were sent, and the files in them. The index keeps only their text."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from cachetools import TTLCache, cachedmethod

from index.byte_budget import ByteBudget
from index.clock import MINUTE
from index.errors import NotFound, Refusal, TooLarge
from index.records import ParsedMail, Part
from ingest.compose import Attachment, read_letter
from ingest.display.images import Image
from ingest.mime import attachments, find_part
from ingest.mime.body import nodes_of, walk
from ingest.mime.tree import Node
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.provider_errors import calling_provider
from workers.mail.coverage import open_mailboxes
from workers.mail.lookup import StoredMessage, find_message

ROOT_PART = "root"
"""Stands for the part id "", which a client would take for no id at all."""
COPIES = 4
"""A message is in memory about this many times while it is fetched, split and answered with."""

PartLookup = Callable[[str], Node | None]


class Originals:
    """Gives whole messages and their files. A download is cached, because it costs much quota.

    Gmail has no cheaper way to one file: its attachment ids expire, and a fresh one costs as much
    as the whole message.
    """

    def __init__(self, budget: ByteBudget) -> None:
        self._budget = budget
        self._recent: TTLCache[tuple[str, str], bytes] = TTLCache(
            48 << 20, 5 * MINUTE, getsizeof=len
        )
        self._fetching = threading.Condition()

    def of(self, message: StoredMessage) -> bytes:
        size = message.parsed().body.size
        self._budget.reserve_for_response(message.mailbox.inbox.user_id, size * COPIES)
        raw = message.mailbox.index.original(message.card.key)
        return self._download(message, size) if raw is None else raw

    def parts(self, message: StoredMessage) -> PartLookup:
        """Looks up parts by id. The message is fetched and split once, at the first lookup."""
        nodes = cache(lambda: nodes_of(self.of(message)))
        return lambda part_id: nodes().get(part_id)

    def file(self, mailboxes: list[Mailbox], message_id: str, file_id: str) -> Attachment:
        """`file_id` is a part's id, or the hash by which a draft's attachment is known."""
        if is_draft_file_id(file_id) and (file := _in_drafts(mailboxes, file_id)):
            return file
        message = find_message(mailboxes, message_id)
        part = named_part(message.parsed(), file_id)
        node = self.parts(message)(part.part_id)
        if node is None:
            raise TooLarge("This message is too large for its files to be read. Use a mail app.")
        return Attachment(
            part.filename, part.mime_type, node.content(), part.content_id, node.file_parameters
        )

    # With a condition, callers who want the same message wait for one download.
    @cachedmethod(
        lambda self: self._recent,
        key=lambda _self, message, _size: (message.mailbox.id, message.card.id),
        condition=lambda self: self._fetching,
    )
    def _download(self, message: StoredMessage, size: int) -> bytes:
        with calling_provider(message.mailbox):
            return message.mailbox.provider.download(message.card.id, size)


def inline_images(mail: ParsedMail, node_of: PartLookup) -> Callable[[str], Image | None]:
    """Looks up `cid:` images. The message is downloaded only if its HTML names one."""
    parts = {part.content_id.lower(): part for part in walk(mail.body.root) if part.content_id}

    def image(content_id: str) -> Image | None:
        part = parts.get(content_id.lower())
        node = part and node_of(part.part_id)
        return (node.mime_type, node.content()) if node else None

    return image


def is_draft_file_id(file_id: str) -> bool:
    return len(file_id) == 32 and file_id.isalnum()


def named_part(mail: ParsedMail, file_id: str) -> Part:
    part = find_part(mail.body, "" if file_id.lower() == ROOT_PART else file_id)
    if part is None or part.mime_type.startswith("multipart/"):
        raise NotFound(f"This message has no attachment {file_id[:100]!r}. {file_choices(mail)}")
    return part


def file_choices(mail: ParsedMail) -> str:
    files = attachments(mail.body)[:50]
    have = ", ".join(f"{one.part_id or ROOT_PART} ({one.filename[:80]})" for one in files)
    return f"It has: {have or 'none'}."


def _in_drafts(mailboxes: list[Mailbox], file_id: str) -> Attachment | None:
    # Every edit gives a draft's message a new id, so the one that the caller has may be gone.
    for mailbox in open_mailboxes(mailboxes).opened:
        cards = mailbox.index.cards(ref.message_id for ref in mailbox.provider.known_drafts())
        for card in sorted(cards.values(), reverse=True):
            raw = mailbox.index.original(card.key)
            with suppress(Refusal):
                letter = read_letter(raw or b"")
                for file in (*letter.files, *letter.inline):
                    if file.id == file_id:
                        return file
    return None
