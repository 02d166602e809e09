"""How well asks and promises are told, on model-labelled samples of two public mailboxes.

The rules have been tuned on both, so expect less of other mail.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import DATA
from benchmarks.public_mail import ABSENT, owner_of, threaded
from benchmarks.report import Report
from index.records import NewMail, Trait

FIRST, SECOND = "enron-buy-r", "enron-lewis-a"

# A random 150 of the second mailbox's messages that pass as a person's, by position. They were
# model-labelled from their start and end, and 26 were unclear.
_ASKING = """2 23 32 164 165 171 180 227 247 332 646 656 662 687 800 805 965 971 979 1037 1179
    1286 1365 1651 1725"""
_NOT_ASKING = """0 3 4 12 13 14 15 22 26 30 38 39 40 45 61 105 163 167 175 203 228 229 230 232 233
    238 244 265 272 273 307 341 382 401 419 441 449 456 464 472 499 518 519 585 619 620 636 641
    642 643 653 658 666 702 756 765 787 825 864 887 892 920 923 946 963 970 973 977 1036 1038 1096
    1132 1135 1185 1196 1198 1199 1248 1276 1278 1358 1432 1470 1476 1522 1554 1638 1648 1672 1710
    1720 1735 1747 1749 1750 1761 1762 1780 1781"""


class Figures(NamedTuple):
    precision: float
    recall: float
    true_cases: int


def of_first(data: Path, label: str, trait: Trait) -> Figures:
    mails = {
        (mail.parsed.envelope.sender.address, mail.received_ms // 1000): mail
        for mail in threaded(data, FIRST, owner_of(data, FIRST))
    }
    rows = map(json.loads, (data / "asks" / f"{FIRST}.jsonl").read_text().splitlines())
    found = ((row[label], mails.get((row["from"], row["date"]))) for row in rows)
    return _figures(((truth, mail) for truth, mail in found if mail), trait)


def of_second(data: Path) -> Figures:
    mails = threaded(data, SECOND, owner_of(data, SECOND))
    labels = {True: _ASKING.split(), False: _NOT_ASKING.split()}
    cases = ((truth, mails[int(place)]) for truth, places in labels.items() for place in places)
    return _figures(cases, Trait.ASKS)


def _figures(cases: Iterable[tuple[bool, NewMail]], trait: Trait) -> Figures:
    counts = Counter((truth, trait in mail.parsed.envelope.traits) for truth, mail in cases)
    right, wrong, missed = counts[True, True], counts[False, True], counts[True, False]
    return Figures(right / (right + wrong or 1), right / (right + missed), right + missed)


def main() -> int:
    report = Report()
    if not (DATA / "asks").exists():
        report.note(ABSENT, "")
        return 0
    for label, trait in (("wants", Trait.ASKS), ("promises", Trait.PROMISES)):
        precision, recall, count = of_first(DATA, label, trait)
        report.note(
            f"{label}, {FIRST}", f"precision {precision:.0%}, recall {recall:.0%} of {count}"
        )
    precision, recall, count = of_second(DATA)
    report.at_least(f"wants, {SECOND}: precision", 100 * precision, 85, "%")
    report.at_least(f"wants, {SECOND}: recall", 100 * recall, 80, "%", f"of {count}")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
