"""Reading a whole thread."""

from dataclasses import dataclass
from typing import NamedTuple

from index.byte_budget import ByteBudget
from index.errors import Refusal
from index.labels import DRAFT
from index.notice import Notice
from index.records import Card, ParsedMail
from index.results import Hit
from ingest.compose import reply_to
from ingest.compose.replies import Reply, is_forward, latest_to_answer
from ingest.display import inline_cids
from ingest.mime import html_of, visible_html
from ingest.mime.body import is_inline_image, walk
from ingest.quotes import strip_html_quotes
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.drafts import Drafts, FoundDraft, OpenDraft, draft_in_thread, senders_of
from workers.mail.lookup import StoredMessage, whole_thread
from workers.mail.originals import Originals, inline_images

COPIES = 5
"""A thread's text is in memory about this many times before its response has been sent."""


class ThreadMail(NamedTuple):
    stored: StoredMessage
    hit: Hit
    mail: ParsedMail


@dataclass(frozen=True)
class Conversation:
    """A thread's messages, oldest first, apart from its drafts."""

    mailbox: Mailbox
    thread_id: str
    subject: str
    messages: list[ThreadMail]
    unfetched: int
    drafts: list[Card]
    """Oldest first."""
    notices: list[Notice]

    def draft(self) -> FoundDraft | None:
        """The latest reply, or else the latest forward."""
        if not self.drafts:
            return None
        card = max(self.drafts, key=lambda one: (not is_forward(one.subject), one.key))
        return draft_in_thread(self.mailbox, self.thread_id, card.id)

    def draft_ids(self) -> dict[str, Card]:
        self.draft()  # Refreshes the list of drafts, if it lacks the newest.
        ids = {ref.message_id: ref.draft_id for ref in self.mailbox.provider.known_drafts()}
        return {ids[card.id]: card for card in self.drafts if card.id in ids}

    def replies(self) -> tuple[Reply, Reply] | None:
        """To the latest message's author, and to all. None if the inbox cannot send."""
        if not (self.mailbox.provider.capabilities.sends and self.messages):
            return None
        bodies, mine = [one.mail.body for one in self.messages], senders_of(self.mailbox)
        at = latest_to_answer(bodies, mine)
        return (
            reply_to(bodies, mine, reply_all=False, at=at),
            reply_to(bodies, mine, reply_all=True, at=at),
        )


@dataclass(frozen=True)
class Threads:
    """Reads a user's threads, fetching any older messages that the index lacks."""

    mailboxes: Mailboxes
    drafts: Drafts
    originals: Originals
    budget: ByteBudget

    def read(
        self, user_id: str, inbox: str | None, thread_id: str, last: int | None = None
    ) -> Conversation:
        """With `last`, only that many of its latest messages."""
        thread, notices = whole_thread(self.mailboxes.of(user_id, inbox), thread_id)
        mailbox, index = thread.mailbox, thread.mailbox.index
        keys = (card.key for card in thread.cards)
        hits = {hit.key: hit for hit in index.lists.by_key(keys, now=mailbox.clock())}
        cards = [card for card in thread.cards if card.key in hits]
        # An import's drafts cannot be edited, so they are shown as messages.
        sends = mailbox.provider.capabilities.sends
        drafts = [card for card in cards if sends and DRAFT in hits[card.key].labels]
        cards = [card for card in cards if card not in drafts]
        subject = (cards or thread.cards)[0].subject if thread.cards else ""
        if last and len(cards) > last:
            text = f"The oldest {len(cards) - last:,} messages are not shown."
            notices.append(Notice("truncated", text))
            cards = cards[-last:]
        size = index.text_bytes(card.key for card in cards)
        self.budget.reserve_for_response(user_id, size * COPIES)
        parsed = index.parsed(card.key for card in cards)
        messages = [
            ThreadMail(StoredMessage(mailbox, card), hits[card.key], parsed[card.key])
            for card in cards
            if card.key in parsed
        ]
        return Conversation(
            mailbox, thread_id, subject, messages, len(thread.unfetched), drafts, notices
        )

    def open_draft(self, thread: Conversation, reader: str) -> OpenDraft | None:
        """If the draft cannot be had, the thread gets a notice in its place."""
        try:
            found = thread.draft()
            return found and self.drafts.open(found, reader)
        except Refusal as refusal:
            text = "This thread's draft cannot be shown."
            thread.notices.append(Notice("not_fetched", text, str(refusal)))
            return None

    def html(
        self, message: ThreadMail, *, strip_quoted: bool, for_model: bool, with_images: bool
    ) -> tuple[str | None, dict[str, bytes]]:
        """The sender's own HTML, and if they are wanted, its inline images by part id."""
        mail, node_of = message.mail, self.originals.parts(message.stored)
        html = html_of(mail.body)
        if html and strip_quoted:
            html = strip_html_quotes(html, mail.envelope.subject)
        if html and for_model:
            html = visible_html(html)  # Hidden text is written for models.
        if html and with_images:
            html = inline_cids(html, inline_images(mail, node_of))
        ids = [one.part_id for one in walk(mail.body.root) if with_images and is_inline_image(one)]
        return html, {id: node.content() for id in ids if (node := node_of(id))}
