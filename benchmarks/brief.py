"""The brief at 100,000 messages, and what 100 rules add to the cost of a new message."""

import sys
from statistics import median

from benchmarks.reads import MESSAGES, receive
from benchmarks.report import Report, ms
from benchmarks.service import synced
from benchmarks.sync import cpu_per_push

RULES = 100
QUERIES = ("from:shop{0}@example.com", "subject:(invoice{0} OR receipt{0})", '"order x{0}" -is:vip')


def main() -> int:
    report = Report()
    with synced(MESSAGES) as world:
        client, first, health = world.client, [], list[float]()
        for _ in range(15):
            receive(world)
            health += [client.timed(None)[0] for _ in range(6)][1:]
            first.append(client.timed("get_brief")[0])
        beside = f"{ms(median(first))}; repeated, {ms(client.median('get_brief', 20))}"
        report.at_most("the brief, after new mail", median(first) / median(health), 15, "x", beside)

        without, _ = cpu_per_push(world)
        for number in range(RULES):
            query = QUERIES[number % len(QUERIES)].format(number)
            client.call("save_rule", name=f"Rule {number}", query=query, actions=["archive"])
        with_rules, _ = cpu_per_push(world)
        beside = f"{ms(with_rules)} against {ms(without)}; no rule matches"
        report.at_most("a new message, with 100 rules", with_rules / without, 1.5, "x", beside)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
