"""How often a relevance search has a right message among its first five.

The questions are model-labelled, and the weights in index/search/matching.py were chosen on them.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.corpus import DATA
from benchmarks.public_mail import ABSENT, owner_of
from benchmarks.report import Report
from index.records import Card
from index.sort_key import time_of
from workers.imports.importer import Importer
from workers.mail.search import Search, Searcher
from workers.node import Node
from workers.options import NodeOptions

TARGETS = {"keywords": 88, "question": 73}
FIRST = slice(0, 5)


def _is_right(card: Card, question: dict[str, Any]) -> bool:
    return any(
        card.sender == one["from"] and abs(time_of(card.key) - one["date"]) < 1
        for one in question["messages"]
    )


def answers(data: Path) -> Iterator[tuple[str, str, bool]]:
    """For each question and each way to ask it: its mailbox, the way, and whether it is found."""
    lines = (data / "questions" / "questions.jsonl").read_text().splitlines()
    questions = list(map(json.loads, lines))
    with (
        TemporaryDirectory() as folder,
        closing(Node(NodeOptions(Path(folder), "a secret", "http://127.0.0.1"))) as node,
    ):
        for name in sorted({one["mailbox"] for one in questions}):
            user, path = node.stores.users.ensure(name), data / "mailboxes" / f"{name}.mbox.gz"
            node.services[Importer].run(user, [path], addresses=owner_of(data, name))
            for question in (one for one in questions if one["mailbox"] == name):
                for way in TARGETS:
                    search = Search(question[way], "relevance")
                    rows = node.services[Searcher].page(user, None, search, FIRST).listing.entries
                    yield name, way, any(_is_right(row.card, question) for row in rows)


def main() -> int:
    report = Report()
    if not (DATA / "questions").exists():
        report.note(ABSENT, "")
        return 0
    results = Counter(answers(DATA))
    for way, target in TARGETS.items():
        found = {name: results[name, way, True] for name, _, _ in results}
        asked = sum(count for (_, its, _), count in results.items() if its == way)
        report.at_least(f"by {way}", 100 * sum(found.values()) / asked, target, "%", str(found))
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
