"""How well mail is sorted into its kinds, and how fast it is parsed.

Run `python -m benchmarks.kinds`.
"""

import gzip
import re
import statistics
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from benchmarks.corpus import DATA
from benchmarks.public_mail import ABSENT, R_LIST, RECEIVED, empty_index, owner_of, threaded
from index.labels import SENT
from index.records import Kind, NewMail, ParsedMail, kind_of
from ingest.mime import header, parse_mail

PEOPLE, REPLIES, BULK, LISTS = (
    "people",
    "bounces and auto-replies",
    "newsletters and notices",
    "lists",
)
TARGETS = {PEOPLE: 0.01, REPLIES: 0.02, BULK: 0.1}
ARCHIVES = {
    "human-written-2002": PEOPLE,
    "calendar-invites": PEOPLE,
    "bounces": REPLIES,
    "auto-replies": REPLIES,
    "newsletters-2002": BULK,
    "newsletters-modern": BULK,
    "notifications-shipping": BULK,
    "rss-to-mail-2002": BULK,
    "mailing-lists-2002": LISTS,
}

# Every 12th distinct received message of the Enron mailboxes, model-labelled from its sender,
# subject and first words. For each mailbox: what most are, the positions of the other kind, and
# those left out as unclear.
SAMPLE_STEP = 12
SAMPLES = {
    "enron-buy-r": (
        PEOPLE,
        {29, 30, 35, 37, 42, 49, 59, 60, 61, 62, 66, 74, 76, 87, 93, 97, 99, 101, 103, 105, 108},
        {10, 58, 75, 82, 96, 104},
    ),
    "enron-lewis-a": (
        BULK,
        {1, 12, 16, 17, 18, 24, 50, 51, 56, 61, 67, 76, 93, 100, 136, 141},
        {0},
    ),
}


@dataclass
class Row:
    name: str
    truth: str
    kinds: list[Kind]

    def wrong(self) -> float:
        """The share of people's mail that is hidden, or of other mail that passes as a person's."""
        people = self.truth == PEOPLE
        return sum((kind == "person") != people for kind in self.kinds) / len(self.kinds)

    def misses_target(self) -> bool:
        return self.wrong() > TARGETS.get(self.truth, 1)


def archive(data: Path, name: str) -> Iterator[bytes]:
    with tarfile.open(data / "kinds" / f"{name}.tar.gz") as files:
        for member in files:
            if file := files.extractfile(member):
                yield file.read()


def mailbox(data: Path, name: str) -> list[bytes]:
    mbox = gzip.decompress((data / "mailboxes" / f"{name}.mbox.gz").read_bytes())
    return [b"From " + raw for raw in re.split(rb"(?m)^From ", mbox)[1:]]


def kinds_in(mails: list[NewMail], owner: Sequence[str] = ()) -> dict[str, Kind]:
    """The kind of each received message, in a mailbox that holds just this mail."""
    with empty_index(owner) as index:
        index.load(mails)
        index.classify()
        held = index.mirror.by_id(mail.id for mail in mails)
    return {mail.id: kind_of(held[mail.id].flags) for mail in mails if SENT not in mail.labels}


def archive_row(data: Path, name: str) -> Row:
    parsed = enumerate(map(parse_mail, archive(data, name)))
    mails = [NewMail(str(n), str(n), n, RECEIVED, one) for n, one in parsed]
    return Row(name, ARCHIVES[name], list(kinds_in(mails).values()))


def list_row(data: Path) -> Row:
    """This archive has lost its list headers, so its posts look like direct mail."""
    owner = owner_of(data, R_LIST)
    kinds = kinds_in(threaded(data, R_LIST, owner), owner)
    return Row("r-package-devel", PEOPLE, list(kinds.values()))


def enron_rows(data: Path) -> list[Row]:
    sent: list[NewMail] = []
    sampled: dict[str, list[Kind]] = {PEOPLE: [], BULK: []}
    for name, (usual, others, unclear) in SAMPLES.items():
        owner = owner_of(data, name)
        mails = threaded(data, name, owner)
        kinds = kinds_in(mails, owner)
        judged = {_mark(mail.parsed): kinds[mail.id] for mail in mails if mail.id in kinds}
        distinct = dict.fromkeys(_mark(parse_mail(raw)) for raw in mailbox(data, name))
        received = [mark for mark in distinct if mark[0] not in owner]
        other = BULK if usual == PEOPLE else PEOPLE
        for position, mark in enumerate(received[::SAMPLE_STEP]):
            if position not in unclear:
                sampled[other if position in others else usual].append(judged[mark])
        sent += [
            NewMail(mail.id, mail.id, mail.received_ms, RECEIVED, mail.parsed)
            for mail in mails
            if SENT in mail.labels
        ]
    return [
        Row("Enron, sent, as a stranger receives it", PEOPLE, list(kinds_in(sent).values())),
        *(Row("Enron, received", truth, kinds) for truth, kinds in sampled.items()),
    ]


def _mark(mail: ParsedMail) -> tuple[str, str, str]:
    return mail.envelope.sender.address, header(mail.body.headers, "Date"), mail.envelope.subject


def print_table(found: list[Row]) -> None:
    print("| Mail | Count |", " | ".join(get_args(Kind)), "| Wrong |")
    print("|---" + "|--:" * 5 + "|")
    for truth in (PEOPLE, REPLIES, BULK, LISTS):
        group = [row for row in found if row.truth == truth]
        total = Row(f"**All {truth}**", truth, [kind for row in group for kind in row.kinds])
        for row in [*group, total] if len(group) > 1 else group:
            counts = Counter(row.kinds)
            cells = " | ".join(str(counts[kind]) for kind in get_args(Kind))
            print(f"| {row.name} | {len(row.kinds)} | {cells} | {row.wrong():.1%} |")


def print_speed(name: str, messages: list[bytes]) -> None:
    times = []
    for raw in messages:
        start = time.thread_time()
        parse_mail(raw)
        times.append(time.thread_time() - start)
    size, spent = statistics.median(map(len, messages)), statistics.median(times)
    print(f"{name}: median {size / 1000:.1f} KB, median {spent * 1000:.2f} ms of CPU")


def main() -> int:
    if not ((DATA / "kinds").is_dir() and (DATA / "mailboxes").is_dir()):
        print(ABSENT)
        return 0
    rows = [*(archive_row(DATA, name) for name in ARCHIVES), list_row(DATA), *enron_rows(DATA)]
    print_table(rows)
    print()
    print_speed("enron-buy-r", mailbox(DATA, "enron-buy-r"))
    for name in ("mailing-lists-2002", "newsletters-modern"):
        print_speed(name, list(archive(DATA, name)))
    missed = [row for row in rows if row.misses_target()]
    for row in missed:
        print(f"Missed: {row.name} ({row.truth}) is over {TARGETS[row.truth]:.0%}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
