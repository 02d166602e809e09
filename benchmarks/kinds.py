"""How well one message's headers and words tell its kind, and how fast mail is parsed.

Run `python -m benchmarks.kinds`. The method is in docs/kinds.md.
"""

import gzip
import json
import os
import re
import statistics
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from index.records import Nature, ParsedMail
from ingest.mime import header, parse_mail

DATA = Path(os.environ.get("MAILPANE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")

PEOPLE, REPLIES, BULK, LISTS = (
    "people",
    "bounces and auto-replies",
    "newsletters and notices",
    "lists",
)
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
    mail: list[ParsedMail]

    def wrong(self) -> list[ParsedMail]:
        """With no history to go on, doubtful mail is shown as a person's."""
        shown = {Nature.PERSON, Nature.DOUBTFUL}
        if self.truth == LISTS:
            return [one for one in self.mail if one.envelope.nature in shown]
        return [
            one for one in self.mail if (one.envelope.nature in shown) != (self.truth == PEOPLE)
        ]


def archive(data: Path, name: str) -> Iterator[bytes]:
    with tarfile.open(data / "kinds" / f"{name}.tar.gz") as files:
        for member in files:
            if file := files.extractfile(member):
                yield file.read()


def mailbox(data: Path, name: str) -> list[bytes]:
    mbox = gzip.decompress((data / "mailboxes" / f"{name}.mbox.gz").read_bytes())
    return [b"From " + raw for raw in re.split(rb"(?m)^From ", mbox)[1:]]


def rows(data: Path) -> list[Row]:
    found = [
        Row(name, truth, [parse_mail(raw) for raw in archive(data, name)])
        for name, truth in ARCHIVES.items()
    ]
    # This archive has lost its list headers, so its posts look like direct mail.
    posts = mailbox(data, "list-r-package-devel-2023-2025")
    found.append(Row("r-package-devel", PEOPLE, [parse_mail(raw) for raw in posts]))
    about = json.loads((data / "mailboxes" / "index.json").read_text())
    sent: list[ParsedMail] = []
    sampled: dict[str, list[ParsedMail]] = {PEOPLE: [], BULK: []}
    for name, (usual, others, unclear) in SAMPLES.items():
        owner = about[f"{name}.mbox.gz"]["owner"]
        distinct: dict[tuple[str, str, str], ParsedMail] = {}
        for one in map(parse_mail, mailbox(data, name)):
            date = header(one.body.headers, "Date")
            distinct.setdefault((one.envelope.sender.address, date, one.envelope.subject), one)
        sent += [one for key, one in distinct.items() if key[0] in owner]
        received = [one for key, one in distinct.items() if key[0] not in owner]
        other = BULK if usual == PEOPLE else PEOPLE
        for position, one in enumerate(received[::SAMPLE_STEP]):
            if position not in unclear:
                sampled[other if position in others else usual].append(one)
    found.append(Row("Enron, sent", PEOPLE, sent))
    found += [Row("Enron, received", truth, mail) for truth, mail in sampled.items()]
    return found


def print_table(found: list[Row]) -> None:
    names = [nature.name.lower().replace("_", " ") for nature in Nature]
    print("| Mail | Count |", " | ".join(names), "| Wrong |")
    print("|---" + "|--:" * (len(names) + 2) + "|")
    for truth in (PEOPLE, REPLIES, BULK, LISTS):
        group = [row for row in found if row.truth == truth]
        total = Row(f"**All {truth}**", truth, [one for row in group for one in row.mail])
        for row in [*group, total] if len(group) > 1 else group:
            natures = Counter(one.envelope.nature for one in row.mail)
            cells = " | ".join(str(natures[nature] or "") for nature in Nature)
            wrong = len(row.wrong())
            print(f"| {row.name} | {len(row.mail)} | {cells} | {wrong / len(row.mail):.1%} |")


def print_speed(name: str, messages: list[bytes]) -> None:
    times = []
    for raw in messages:
        start = time.thread_time()
        parse_mail(raw)
        times.append(time.thread_time() - start)
    size, spent = statistics.median(map(len, messages)), statistics.median(times)
    print(f"{name}: median {size / 1000:.1f} KB, median {spent * 1000:.2f} ms of CPU")


def main() -> None:
    if not (DATA / "kinds").is_dir():
        sys.exit("The public test data is absent. Set MAILPANE_TEST_DATA to its folder.")
    print_table(rows(DATA))
    print()
    print_speed("enron-buy-r", mailbox(DATA, "enron-buy-r"))
    for name in ("mailing-lists-2002", "newsletters-modern"):
        print_speed(name, list(archive(DATA, name)))


if __name__ == "__main__":
    main()
