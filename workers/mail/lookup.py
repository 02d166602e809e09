"""Finding a message, a thread or a file: in the index, or else fetched from Gmail on demand."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from cachetools import TTLCache, cachedmethod

from index.clock import MINUTE
from index.errors import Invalid, NotFound, Refusal, TooLarge, Unavailable
from index.records import ParsedMail, Part
from index.store.backlog import Tier
from index.store.bodies import Card
from index.store.sort_key import thread_key
from ingest.compose import Attachment, read_letter
from ingest.gmail.downloads import READS
from ingest.gmail.errors import GmailError
from ingest.gmail.sync.progress import progress_of
from ingest.gmail.sync.state import drafts_of
from ingest.mime import attachments, find_part
from ingest.mime.body import is_enclosure, nodes_of, walk
from ingest.mime.tree import Node
from workers.accounts.mailbox import Mailbox
from workers.accounts.mailboxes import NO_INBOX, only
from workers.accounts.provider_errors import asking_gmail
from workers.mail.coverage import opening

ROOT_PART = "root"
"""Stands for the part id "", which a client would take for no id at all."""
LARGE_BYTES = 3_000_000
"""Messages from this size on are fetched for their files one at a time."""
LARGE_WAIT_SECONDS = 30


class Held(NamedTuple):
    mailbox: Mailbox
    card: Card

    def parsed(self) -> ParsedMail:
        with self.mailbox.index.folder.opened() as files:
            found = files.bodies.parsed([self.card.key])
        if not found:
            raise _missing("message", self.card.id)
        return found[self.card.key]


class Thread(NamedTuple):
    mailbox: Mailbox
    cards: list[Card]
    """Oldest first."""
    unfetched: list[str]


def find_message(mailboxes: list[Mailbox], message_id: str) -> Held:
    def card_in(mailbox: Mailbox) -> Card | None:
        return mailbox.index.cards([message_id]).get(message_id)

    reach = opening(mailboxes)
    if not (holders := _holders(reach.opened, card_in)):
        _fetch_from_any(reach.opened, message_id)
        holders = _holders(reach.opened, card_in)
    if holders and (card := card_in(only(holders))):
        return Held(holders[0], card)
    reach.raise_if_unread()
    raise _missing("message", message_id) if mailboxes else NotFound(NO_INBOX)


def find_thread(mailboxes: list[Mailbox], thread_id: str) -> Thread:
    """As the index knows it. This makes no call to Gmail."""
    reach = opening(mailboxes)
    threads = {mailbox: _thread(mailbox, thread_id) for mailbox in reach.opened}
    holders = _holders(reach.opened, lambda one: threads[one].cards or threads[one].unfetched)
    if not holders:
        reach.raise_if_unread()
        raise _missing("thread", thread_id) if mailboxes else NotFound(NO_INBOX)
    return threads[only(holders)]


def whole_thread(mailboxes: list[Mailbox], thread_id: str) -> tuple[Thread, list[str]]:
    """With its older messages fetched, and a warning if some could not be."""
    thread, warnings = find_thread(mailboxes, thread_id), []
    mailbox = thread.mailbox
    if thread.unfetched:
        try:
            with asking_gmail(mailbox):
                mailbox.mirror.fetch_now(thread.unfetched)
        except Refusal as refusal:
            if not _thread(mailbox, thread_id).cards:
                raise
            warnings.append(f"Some messages of this thread could not be fetched. {refusal}")
        thread = find_thread([mailbox], thread_id)
    if mailbox.is_gmail and progress_of(mailbox.index).is_listing:
        warnings.append(f"{mailbox.inbox.name} is being listed, so this thread may have more mail.")
    return thread, warnings


class Originals:
    """Whole messages, for their files. One from Gmail is remembered, as it costs much quota.

    Gmail has no cheaper way to one file: its attachment ids expire, and a fresh one costs as much
    as the whole message.
    """

    def __init__(self) -> None:
        self._recent: TTLCache[tuple[str, str], bytes] = TTLCache(
            48 << 20, 5 * MINUTE, getsizeof=len
        )
        self._fetching = threading.Condition()
        self._large = threading.Lock()

    def of(self, held: Held) -> bytes:
        with held.mailbox.index.folder.opened() as files:
            raw = files.bodies.original(held.card.key)
        return self._fetched(held) if raw is None else raw

    # With a condition, callers who want the same message wait for one fetch.
    @cachedmethod(
        lambda self: self._recent,
        key=lambda _self, held: (held.mailbox.id, held.card.id),
        condition=lambda self: self._fetching,
    )
    def _fetched(self, held: Held) -> bytes:
        mailbox, card = held
        size = held.parsed().body.size
        with self._room_for(size), asking_gmail(mailbox):
            mailbox.quota.downloads.require(size, READS)
            answer = mailbox.gmail.fetch([card.id], urgent=True)[card.id]
            if isinstance(answer, GmailError):
                raise answer
        return answer.raw

    @contextmanager
    def _room_for(self, size: int) -> Iterator[None]:
        """Gmail's answer is JSON around base64, which takes several times its size to unwrap."""
        if size < LARGE_BYTES:
            yield
            return
        if not self._large.acquire(timeout=LARGE_WAIT_SECONDS):
            raise Unavailable("Other large messages are being fetched. Try again in a minute.")
        try:
            yield
        finally:
            self._large.release()

    def parts(self, held: Held) -> Callable[[str], Node | None]:
        """Looks up parts by id. The message is fetched and split once, when first asked for."""
        nodes = cache(lambda: nodes_of(self.of(held)))
        return lambda part_id: nodes().get(part_id)

    def file(self, mailboxes: list[Mailbox], message_id: str, file_id: str) -> Attachment:
        """`file_id` is a part's id, or for a draft the hash that its attachments are known by."""
        if is_draft_file_id(file_id) and (file := _in_drafts(mailboxes, file_id)):
            return file
        held = find_message(mailboxes, message_id)
        part = named_part(held.parsed(), file_id)
        node = self.parts(held)(part.part_id)
        if node is None:
            raise TooLarge("This message is too large for its files to be read. Open it in Gmail.")
        return Attachment(
            part.filename, part.mime_type, node.content(), part.content_id, node.file_parameters
        )

    def inline_images(
        self, held: Held, mail: ParsedMail
    ) -> Callable[[str], tuple[str, bytes] | None]:
        """Looks up `cid:` images. Gmail is asked only if the HTML names one."""
        parts = {part.content_id.lower(): part for part in walk(mail.body.root) if part.content_id}
        node_of = self.parts(held)

        def image(content_id: str) -> tuple[str, bytes] | None:
            part = parts.get(content_id.lower())
            node = part and node_of(part.part_id)
            return (node.mime_type, node.content()) if node else None

        return image


def is_draft_file_id(file_id: str) -> bool:
    return len(file_id) == 32 and file_id.isalnum()


def named_part(mail: ParsedMail, file_id: str) -> Part:
    part = find_part(mail.body, "" if file_id.lower() == ROOT_PART else file_id)
    if part is None or part.mime_type.startswith("multipart/"):
        raise NotFound(f"This message has no attachment {file_id[:100]!r}. {_choices(mail)}")
    return part


def only_file_id(mail: ParsedMail) -> str:
    """The id of a message's one attachment. Logos and signatures count only if that is all."""
    files = attachments(mail.body)
    files = list(filter(is_enclosure, files)) or files
    if not files:
        raise NotFound("This message has no attachment. get_message reads its text.")
    if len(files) > 1:
        raise Invalid(f"This message has several attachments, so give a partId. {_choices(mail)}")
    return files[0].part_id or ROOT_PART


def _choices(mail: ParsedMail) -> str:
    files = attachments(mail.body)[:50]
    have = ", ".join(f"{one.part_id or ROOT_PART} ({one.filename[:80]})" for one in files)
    return f"It has: {have or 'none'}."


def _in_drafts(mailboxes: list[Mailbox], file_id: str) -> Attachment | None:
    # Every edit gives a draft's message a new id, so the one that the caller has may be gone.
    for mailbox in opening(mailboxes).opened:
        cards = mailbox.index.cards(draft.message_id for draft in drafts_of(mailbox.index))
        for card in sorted(cards.values(), reverse=True):
            with mailbox.index.folder.opened() as files:
                raw = files.bodies.original(card.key)
            with suppress(Refusal):
                letter = read_letter(raw or b"")
                for file in (*letter.files, *letter.inline):
                    if file.id == file_id:
                        return file
    return None


def _holders(mailboxes: list[Mailbox], holds: Callable[[Mailbox], object]) -> list[Mailbox]:
    """An import can share ids with the account that it came from. The account then counts."""
    found = [mailbox for mailbox in mailboxes if holds(mailbox)]
    return [mailbox for mailbox in found if mailbox.is_gmail] or found


def _fetch_from_any(mailboxes: list[Mailbox], message_id: str) -> None:
    """One inbox that is out of reach does not hide the mail of another."""
    failure = None
    for mailbox in mailboxes:
        if mailbox.is_gmail and _may_have(mailbox, message_id):
            try:
                with asking_gmail(mailbox):
                    mailbox.mirror.fetch_now([message_id])
            except Refusal as refusal:
                failure = failure or refusal
            if mailbox.index.cards([message_id]):
                return
    if failure:
        raise failure


def _may_have(mailbox: Mailbox, message_id: str) -> bool:
    listed = mailbox.index.query("SELECT 1 FROM backlog WHERE id = ?", [message_id])
    return bool(listed) or progress_of(mailbox.index).is_listing


def _thread(mailbox: Mailbox, thread_id: str) -> Thread:
    with mailbox.index.folder.opened() as files:
        cards = files.bodies.thread(thread_id)
    rows = []
    if progress_of(mailbox.index).waiting:
        sql = "SELECT id FROM backlog WHERE thread = ? AND tier != ? ORDER BY position"
        rows = mailbox.index.query(sql, [thread_key(thread_id), int(Tier.NOT_MAIL)])
    return Thread(mailbox, cards, [id for (id,) in rows])


def _missing(what: str, id: str) -> NotFound:
    return NotFound(f"There is no {what} {id[:100]!r}. Take ids from a list or a search.")
