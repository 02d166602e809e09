"""How many of the top ten the owner of a real mailbox went on to answer.

Run `python -m benchmarks.ranking`.
"""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.corpus import DATA
from benchmarks.public_mail import ABSENT, R_LIST, empty_index, owner_of, threaded
from index.clock import DAY
from index.labels import SENT
from index.mail_index import MailIndex
from index.records import Flag, NewMail
from index.sort_key import key_at, thread_key
from index.triage.filters import Condition
from ingest.mime import header

WEEK = 7 * DAY
TOP = 10
FEWEST = 20
"""In a week with less mail, any order puts most of it in the top ten."""
TARGET = 3
"""Times newest-first, for messages, over weeks that start on every day."""
TUNED_ON = "enron-buy-r"
OTHERS = [("enron-lewis-a", 0), *((R_LIST, poster) for poster in range(5))]
WEEKDAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split()
"""In the order of Unix days."""


class Found(NamedTuple):
    """Counts of answered mail in a top ten."""

    ranked: int
    newest: int
    possible: int


class Week(NamedTuple):
    first_day: int
    messages: Found
    threads: Found


def answered(mails: list[NewMail]) -> set[str]:
    """The mail that the owner replied to within a week. Forwarding it is no answer."""
    sent = defaultdict(list)
    for mail in mails:
        if SENT in mail.labels:
            sent[mail.thread_id].append(mail)
    return {
        mail.id
        for mail in mails
        if SENT not in mail.labels and any(_answers(one, mail) for one in sent[mail.thread_id])
    }


def _answers(reply: NewMail, mail: NewMail) -> bool:
    if not 0 < reply.received_ms - mail.received_ms <= WEEK * 1000:
        return False
    mine, theirs = reply.parsed.envelope, mail.parsed.envelope
    # A reply on a list goes to the list, and names its parent instead.
    names_it = f"<{theirs.rfc_message_id}>" in header(reply.parsed.body.headers, "In-Reply-To")
    return names_it or theirs.sender.address in (one.address for one in mine.to + mine.cc)


def replay(mails: list[NewMail], owner: Sequence[str]) -> Iterator[Week]:
    """A week starts on every day. The owner's own mail reaches the index a week late."""
    received = [mail for mail in mails if SENT not in mail.labels]
    times = [_time(mail) for mail in received]
    arrivals = sorted(mails, key=_known_from)
    known = [_known_from(mail) for mail in arrivals]
    wanted, added = answered(mails), 0
    with empty_index(owner) as index:
        for day in range(int(times[0] // DAY) - 6, int(times[-1] // DAY) + 1):
            start, now = day * DAY, day * DAY + WEEK
            week = received[bisect_left(times, start) : bisect_left(times, now)]
            if len(week) < FEWEST:
                continue
            with index.changing() as change:
                change.add(arrivals[added : (added := bisect_left(known, now))])
            yield Week(day, _messages(index, week, wanted, now), _threads(index, week, wanted, now))


def _time(mail: NewMail) -> float:
    return mail.received_ms / 1000


def _known_from(mail: NewMail) -> float:
    return _time(mail) + WEEK * (SENT in mail.labels)


def _messages(index: MailIndex, week: list[NewMail], wanted: set[str], now: float) -> Found:
    """As `show_inbox` ranks them, with `sort: score`."""
    this_week = Condition(Flag.IN_INBOX, key_at(now - WEEK))
    hits = index.lists.top(this_week, TOP, now=now, sort="score")
    ranked = [card.id in wanted for card in index.cards_by_key(hit.key for hit in hits).values()]
    return _found(ranked, [mail.id in wanted for mail in reversed(week)])


def _threads(index: MailIndex, week: list[NewMail], wanted: set[str], now: float) -> Found:
    """As `gmail_curate_inbox` ranks them."""
    newest = dict.fromkeys(thread_key(mail.thread_id) for mail in reversed(week))
    good = {thread_key(mail.thread_id) for mail in week if mail.id in wanted}
    ranked = [hit.thread in good for hit in index.lists.ranked(TOP, now=now, threads=newest)]
    return _found(ranked, [thread in good for thread in newest])


def _found(ranked: list[bool], newest: list[bool]) -> Found:
    return Found(sum(ranked), sum(newest[:TOP]), min(sum(newest), TOP))


def total(founds: list[Found]) -> Found:
    return Found(*map(sum, zip(*founds, strict=True)))


def print_row(name: str, weeks: list[Week]) -> None:
    cells = [name, str(len(weeks))]
    for found in (total([one.messages for one in weeks]), total([one.threads for one in weeks])):
        cells += [*map(str, found), f"{found.ranked / found.newest:.1f}" if found.newest else ""]
    print("|", " | ".join(cells), "|", flush=True)


def _replayed(name: str, poster: int = 0) -> list[Week]:
    owner = owner_of(DATA, name, poster)
    return list(replay(threaded(DATA, name, owner), owner))


def main() -> int:
    if not (DATA / "mailboxes").is_dir():
        print(ABSENT)
        return 0
    columns = "ranked | newest first | possible | ratio"
    print(f"| Mailbox | Weeks | Messages: {columns} | Threads: {columns} |")
    print("|---" + "|--:" * 9 + "|")
    weeks = _replayed(TUNED_ON)
    print_row(f"**{TUNED_ON}**", weeks)
    for day, name in enumerate(WEEKDAYS):
        print_row(f"… weeks from {name}", [one for one in weeks if one.first_day % 7 == day])
    for name, poster in OTHERS:
        shown = f"r-package-devel, poster {poster + 1}" if name == R_LIST else name
        print_row(shown, _replayed(name, poster))
    found = total([one.messages for one in weeks])
    missed = found.ranked < TARGET * found.newest
    verdict = "missed" if missed else "met"
    print(f"\n{TARGET} times newest-first, for messages over all weeks: {verdict}.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
