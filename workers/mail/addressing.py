"""Whom a draft can be from and to: aliases, the people in a thread, and suggestions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from index.errors import NotFound
from index.labels import UNSENT
from index.records import Address, Alias, Body, Card
from index.search.folding import split
from ingest.compose.addresses import deliverable
from ingest.compose.replies import Reply, reply_to
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import open_mailboxes
from workers.mail.drafts import require_sending, senders_of
from workers.mail.lookup import find_message, whole_thread

MOST_SUGGESTED = 6


@dataclass(frozen=True)
class AddressBook:
    """Answers the composer's questions, from the index."""

    mailboxes: Mailboxes

    def senders(self, user_id: str) -> dict[str, tuple[Alias, ...]]:
        """The aliases of each inbox that can send, by its id."""
        able = (one for one in self.mailboxes.of(user_id) if one.provider.capabilities.sends)
        return {one.id: senders_of(one) for one in open_mailboxes(able).opened}

    def replies(self, user_id: str, inbox: str | None, message_id: str) -> tuple[Reply, Reply]:
        """To the author of this message, and to all."""
        mailbox, card = find_message(self.mailboxes.of(user_id, inbox), message_id)
        _, messages = sent_and_received([mailbox], card.thread_id)
        bodies, mine = [body for _, body in messages], senders_of(mailbox)
        at = position_of(message_id, messages)
        return (
            reply_to(bodies, mine, reply_all=False, at=at),
            reply_to(bodies, mine, reply_all=True, at=at),
        )

    def suggest(self, user_id: str, typed: str) -> list[Address]:
        """People with a word in their name or address that begins so. The closest come first."""
        words = split(typed)[:6]
        names: dict[str, str] = {}
        written, received = Counter[str](), Counter[str]()
        for mailbox in open_mailboxes(self.mailboxes.of(user_id)).opened if words else ():
            people = mailbox.index.people
            found = people.beginning(words, mailbox.inbox.addresses, MOST_SUGGESTED)
            for address, tally in people.tallies(found).items():
                is_person = tally.written or tally.standing().usual_kind == "person"
                if is_person and deliverable(address):
                    names[address] = names.get(address) or found[address]
                    written[address] += tally.written
                    received[address] += tally.received
        # Anyone can send much mail under any name, so what the user wrote counts first.
        closest = sorted(names, key=lambda one: (-written[one], -received[one], one))
        return [Address(names[address], address) for address in closest[:MOST_SUGGESTED]]


def sent_and_received(
    mailboxes: list[Mailbox], thread_id: str
) -> tuple[Mailbox, list[tuple[Card, Body]]]:
    """A thread that can be answered: its inbox, and its messages without drafts, oldest first."""
    (mailbox, cards, _), _ = whole_thread(mailboxes, thread_id)
    require_sending(mailbox)
    labels = mailbox.index.lists.labels_of(card.key for card in cards)
    mail = mailbox.index.parsed(key for key in labels if labels[key].isdisjoint(UNSENT))
    return mailbox, [(card, mail[card.key].body) for card in cards if card.key in mail]


def position_of(message_id: str | None, messages: Sequence[tuple[Card, Body]]) -> int | None:
    ids = [card.id for card, _ in messages]
    if message_id and message_id not in ids:
        raise NotFound(f"This thread has no message {message_id[:100]!r} to reply to.")
    return ids.index(message_id) if message_id else None


def left_out_text(addresses: Sequence[str]) -> str:
    if not addresses:
        return ""
    return (
        f"Left out: {', '.join(addresses[:20])}. Mail can be sent only to a complete address with "
        "plain ASCII before the @."
    )
