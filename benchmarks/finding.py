"""A relevance search and get_person at 100,000 messages, each the first read after new mail."""

import json
import sys
from statistics import median

from benchmarks import corpus
from benchmarks.reads import MESSAGES, receive
from benchmarks.report import Report, ms
from benchmarks.service import Synced, synced

OTHER_QUESTIONS = ["When is the budget meeting?", "who sent the signed contract", "invoice total"]
"""Without the public questions, these are asked."""
PEOPLE = "Rick John David Ted Vince Mark Sara Duncan Ivan Bill".split()


def _first_read(
    world: Synced, tool: str, asked: list[dict[str, str]]
) -> tuple[float, float, float]:
    """The median and the slowest time, and that of /health."""
    times, health = [], []
    for arguments in asked:
        receive(world)
        health += [world.client.timed(None)[0] for _ in range(6)][1:]
        times.append(world.client.timed(tool, **arguments)[0])
    return median(times), max(times[1:]), median(health)


def main() -> int:
    report, path = Report(), corpus.DATA / "questions" / "questions.jsonl"
    public = list(map(json.loads, path.read_text().splitlines()))[::3] if path.exists() else []
    with synced(MESSAGES) as world:
        for name, tool, queries, target in (
            ("relevance, by keywords", "search_mailbox", [q["keywords"] for q in public], 25),
            ("relevance, by question", "search_mailbox", [q["question"] for q in public], 25),
            ("get_person", "get_person", PEOPLE, 12),
        ):
            sort = {"sort": "relevance"} if tool == "search_mailbox" else {}
            asked = [{"query": query, **sort} for query in queries or OTHER_QUESTIONS]
            usual, slowest, health = _first_read(world, tool, asked)
            report.at_most(name, usual / health, target, "x", f"{ms(usual)}; slowest {ms(slowest)}")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
