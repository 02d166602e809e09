"""How well asks and promises are told, on a model-labelled sample of one public mailbox.

The rules were written with the even rows in view. The odd rows were held out.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.corpus import DATA
from benchmarks.public_mail import ABSENT, owner_of, threaded
from benchmarks.report import Report
from index.records import NewMail, Trait

MAILBOX = "enron-buy-r"
TRAITS = {"wants": Trait.ASKS, "promises": Trait.PROMISES}


def labelled(data: Path) -> Iterator[tuple[bool, dict[str, Any], NewMail]]:
    """Whether it is held out, its labels, and the message."""
    mails = {
        (mail.parsed.envelope.sender.address, mail.received_ms // 1000): mail
        for mail in threaded(data, MAILBOX, owner_of(data, MAILBOX))
    }
    lines = (data / "asks" / f"{MAILBOX}.jsonl").read_text().splitlines()
    for number, row in enumerate(map(json.loads, lines)):
        if mail := mails.get((row["from"], row["date"])):
            yield number % 2 == 1, row, mail


def figures(data: Path) -> dict[tuple[str, bool], tuple[float, float, int]]:
    """Precision, recall and the number of true cases, by label and by whether they are held out."""
    counts = Counter(
        (label, is_held_out, row[label], trait in mail.parsed.envelope.traits)
        for is_held_out, row, mail in labelled(data)
        for label, trait in TRAITS.items()
    )
    found = {}
    for part in ((label, is_held_out) for label in TRAITS for is_held_out in (False, True)):
        right, wrong, missed = (
            counts[*part, *case] for case in ((True, True), (False, True), (True, False))
        )
        found[part] = (right / (right + wrong or 1), right / (right + missed), right + missed)
    return found


def main() -> int:
    report = Report()
    if not (DATA / "asks").exists():
        report.note(ABSENT, "")
        return 0
    for (label, is_held_out), (precision, recall, count) in figures(DATA).items():
        name = f"{label}, {'held out' if is_held_out else 'tuned on'}"
        if label == "wants" and is_held_out:
            report.at_least(f"{name}: precision", 100 * precision, 85, "%")
            report.at_least(f"{name}: recall", 100 * recall, 80, "%", f"of {count}")
        else:
            report.note(name, f"precision {precision:.0%}, recall {recall:.0%} of {count}")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
