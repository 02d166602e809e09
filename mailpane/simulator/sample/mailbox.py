"""Lays threads out in time and gives their messages ids and labels."""

import math
from collections.abc import Iterator
from functools import cache
from random import Random

from msgspec import Struct

from index.clock import DAY, HOUR, MINUTE
from index.errors import Invalid
from index.records import Label
from mailpane.simulator.sample.compose import Thread, compose
from mailpane.simulator.sample.stories import stories

SAMPLE_LABELS = [
    Label(f"Label_{number}", name, "user")
    for number, name in enumerate(("Clients", "Hiring", "Receipts", "Travel", "Lists/Dev"), 1)
]
_LABEL_IDS = {label.name: label.id for label in SAMPLE_LABELS}
_BINS = frozenset({"SPAM", "TRASH"})


class SampleMail(Struct, gc=False):
    id: str
    thread_id: str
    received_ms: int
    labels: frozenset[str]
    size: int
    """An estimate of `len(raw())`."""
    thread: Thread
    position: int

    def raw(self) -> bytes:
        return compose(self.thread, self.position)


def sample_mailbox(
    address: str,
    count: int,
    *,
    now: float,
    seed: int = 0,
    inbox: int | None = None,
    unread: int | None = None,
    days: float = 365,
) -> Iterator[SampleMail]:
    """`count` messages from the `days` before `now` (Unix seconds), oldest first.

    `inbox` is the exact number in the inbox, and `unread` the exact number of those unread.
    """
    if inbox is None:
        inbox = max(min(count // 3, 2000), unread or 0)
    if unread is None:
        unread = inbox // 3
    if not 0 <= unread <= inbox <= count or days <= 0:
        raise Invalid("A sample mailbox needs 0 <= unread <= inbox <= count, and days above 0.")
    rng = Random(f"{address} {seed}")
    mails = _lay_out(address, count, int(now * 1000), days, rng)
    _fill_inbox(mails, inbox, unread)
    return iter(sorted(mails, key=lambda mail: mail.id))


def new_arrival(address: str, rng: Random, now: float) -> SampleMail:
    """An unread message that starts a thread in the inbox."""
    openers = [
        number
        for number, story in enumerate(stories())
        if story.turns[0].speaker != "me" and "SPAM" not in story.labels
    ]
    thread = Thread(address, rng.choice(openers), rng.getrandbits(60), 14, (int(now * 1000),))
    [mail] = _messages(thread, rng.getrandbits(20))
    mail.labels |= {"INBOX", "UNREAD"}
    return mail


def _lay_out(address: str, count: int, now_ms: int, days: float, rng: Random) -> list[SampleMail]:
    """Threads, newest first. Stories are dealt from a deck, so that none soon comes again."""
    span_ms = days * DAY * 1000
    # A small mailbox is denser towards today, so that its newest 50 cover about four days.
    bend = math.log(4 / days) / math.log(50 / count) if count > 50 else 2.5
    bend = min(max(bend, 1), 2.5)
    serial = rng.getrandbits(20)
    mails: list[SampleMail] = []
    deck: list[int] = []
    while len(mails) < count:
        deck = deck or rng.sample(range(len(stories())), len(stories()))
        number = deck.pop()
        story = stories()[number]
        turns = len(story.turns)
        if not story.whole and rng.random() < (0.7 if len(mails) < 120 else 0.25):
            turns = rng.randint(1, turns)
        turns = min(turns, count - len(mails))
        ages = [span_ms * ((len(mails) + rng.random()) / count) ** bend]
        ages[0] += min(4 * MINUTE * 1000 * (1 + len(mails) % 7), (span_ms - ages[0]) / 2)
        for turn in story.turns[turns - 1 : 0 : -1]:
            at_once = turn.extra in ("away", "bounce")
            gap = 20 if at_once else 10 * MINUTE + 20 * HOUR * rng.random() ** 2
            ages.append(ages[-1] + min(gap * 1000, (span_ms - ages[-1]) / 2))
        times = tuple(now_ms - int(age) for age in reversed(ages))
        thread = Thread(address, number, rng.getrandbits(60), 14 + count // 100, times)
        messages = _messages(thread, serial + len(mails))
        luck = rng.random()
        if story.sender and luck < 0.07 and "SPAM" not in story.labels:
            messages[0].labels = _with(messages[0].labels, "TRASH")
        elif not story.sender and luck < 0.08:
            messages[-1].labels = _with(messages[-1].labels, "STARRED")
        mails += reversed(messages)
    return mails


def _messages(thread: Thread, serial: int) -> list[SampleMail]:
    # As in Gmail, an id is the time above 20 more bits, and a thread has its first message's id.
    ids = [f"{ms << 20 | (serial + n) & 0xFFFFF:016x}" for n, ms in enumerate(thread.times_ms)]
    return [
        SampleMail(ids[n], ids[0], ms, *_labels_and_size(thread.story, n), thread, n)
        for n, ms in enumerate(thread.times_ms)
    ]


@cache
def _labels_and_size(number: int, position: int) -> tuple[frozenset[str], int]:
    story = stories()[number]
    labels = {_LABEL_IDS.get(name, name) for name in story.labels}
    if story.turns[position].speaker == "me":
        labels = {"SENT"} | labels.intersection(_LABEL_IDS.values())
    elif not any(label.startswith("CATEGORY_") for label in labels):
        labels.add("CATEGORY_PERSONAL")
    typical = Thread("owner@example.com", number, 1 << 59, 14, (0,) * len(story.turns))
    return frozenset(labels), len(compose(typical, position))


@cache
def _with(labels: frozenset[str], label: str) -> frozenset[str]:
    """Cached so that 100,000 messages share a few dozen sets."""
    return (labels - _BINS if label == "INBOX" else labels) | {label}


def _fill_inbox(mails: list[SampleMail], inbox: int, unread: int) -> None:
    """Recent threads are the likeliest to be in the inbox, and their unanswered mail unread."""

    def inbox_rank(place: int) -> tuple[bool, bool, float]:
        mail = mails[place]
        lingering = 0.3 + mail.thread.seed % 100 / 100
        return "SENT" in mail.labels, not _BINS.isdisjoint(mail.labels), place * lingering

    def unread_rank(place: int) -> tuple[bool, float]:
        mail = mails[place]
        since = stories()[mail.thread.story].turns[mail.position : len(mail.thread.times_ms)]
        answered = any(turn.speaker == "me" for turn in since)
        return answered, (place + 10) * (1 + mail.thread.seed % 97)

    kept = sorted(range(len(mails)), key=inbox_rank)[:inbox]
    for place in kept:
        mails[place].labels = _with(mails[place].labels, "INBOX")
    for place in sorted(kept, key=unread_rank)[:unread]:
        mails[place].labels = _with(mails[place].labels, "UNREAD")
