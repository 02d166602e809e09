"""How soon a label change is acknowledged, and what a bulk archive costs."""

import sys
import time
from statistics import median

from benchmarks.report import Report, ms
from benchmarks.service import synced, until

MESSAGES = 30_000


def main() -> int:
    report = Report()
    with synced(MESSAGES) as (_, client, box, _):
        items = [
            {"inboxId": row["inboxId"], "messageId": row["messageId"]}
            for offset in range(0, 1000, 50)
            for row in client.call("show_inbox", filter="all", offset=offset, limit=50)["rows"]
        ]
        health, changes = [], []
        for item in items[:300]:
            health += [client.timed(None)[0] for _ in range(3)]
            changes.append(client.timed("inbox_view_action", action="star", items=[item])[0])
            time.sleep(0.02)
        beside = f"{ms(median(changes))} against {ms(median(health))}"
        report.at_most(
            "a label change, to /health", median(changes) / median(health), 10, "x", beside
        )

        until(lambda: "STARRED" in box.labels(items[299]["messageId"]))
        time.sleep(1)
        units, writes = box.units, box.calls["messages.batchModify"]
        took, _ = client.timed("triage_messages", action="archive", items=items)
        until(lambda: not any("INBOX" in box.labels(item["messageId"]) for item in items))
        time.sleep(2)
        writes = box.calls["messages.batchModify"] - writes
        report.at_most(
            f"archiving {len(items):,}: write calls", writes, 1, "", f"answered in {ms(took)}"
        )
        report.at_most(f"archiving {len(items):,}: quota", box.units - units, 199, "units")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
