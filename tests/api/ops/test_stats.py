from datetime import UTC, datetime

from index.clock import DAY, HOUR
from tests.pane import ME, mail

NEWS = {"sender": "Weekly <news@paper.example>", "list_unsubscribe": "<https://paper.example/u>"}


def put(box, seconds_ago, labels=("INBOX", "UNREAD"), thread=None, **headers):
    at = int((box.clock() - seconds_ago) * 1000)
    return box.deliver(mail(**headers), labels, thread, received_ms=at)


def answer(box, seconds_ago, thread):
    return put(box, seconds_ago, ["SENT"], thread, sender=ME, to="ana@example.org")


def test_volume_senders_replies_owed_and_time_to_reply(pane, box):
    quick, slow = put(box, 5 * HOUR, ["INBOX"]), put(box, 40 * DAY)
    put(box, 4.75 * HOUR, thread=quick, sender="mailer-daemon@example.org", subject="Undeliverable",
        auto_submitted="auto-replied")  # fmt: skip
    answer(box, 4.5 * HOUR, quick)
    answer(box, 4 * HOUR, quick)
    answer(box, 29 * DAY - HOUR, slow)
    put(box, 2 * DAY)
    put(box, 10 * DAY, sender="Bo <bo@example.org>")
    for days in (1, 2, 3):
        put(box, days * DAY, **NEWS)
    put(box, HOUR, ["SPAM"])
    put(box, -3 * DAY, [])
    box.save_draft(mail(sender=ME))
    pane.settle()

    stats = pane.call("get_mail_stats", senders=2)

    assert stats["byKind"] == {"person": 3, "newsletter": 3, "automated": 1}
    assert (stats["received"], stats["sent"], stats["complete"]) == (7, 3, True)
    assert len(stats["volume"]) == 30 and stats["volume"][-1]["sent"] == 2
    assert [
        (s["address"], s["kind"], s["count"], s["unreadShare"]) for s in stats["topSenders"]
    ] == [
        ("news@paper.example", "newsletter", 3, 1),
        ("ana@example.org", "person", 2, 0.5),
    ]
    owed, replying = stats["repliesOwed"], stats["timeToReply"]
    assert owed["count"] == pane.call("show_inbox", filter="reply")["total"] == 2
    assert [band["count"] for band in owed["byAge"]] == [0, 1, 0, 1, 0]
    assert [band["count"] for band in replying["byTime"]] == [1, 0, 0, 0, 1]
    assert replying["p90Seconds"] == 11 * DAY + HOUR
    assert replying["medianSeconds"] == (11 * DAY + 1.5 * HOUR) / 2


def test_days_end_at_midnight_in_the_users_zone(pane, box):
    put(box, box.clock() - datetime(2026, 9, 19, 18, 20, tzinfo=UTC).timestamp())
    pane.settle()

    def day(**arguments):
        return [
            v["start"] for v in pane.call("get_mail_stats", **arguments)["volume"] if v["person"]
        ]

    assert day() == day(timeZone="Asia/Kolkata") == ["2026-09-19"]
    pane.call("update_triage_profile", timeZone="asia/kathmandu")
    assert day() == ["2026-09-20"]


def test_long_spans_use_longer_periods_and_say_what_was_not_fetched(pane, google):
    box = google.add_mailbox(ME)
    for days, labels in [(1, ["INBOX"]), (200, []), (300, ["INBOX"]), (4000, ["INBOX"])]:
        put(box, days * DAY, labels)
    pane.link(box)

    year, everything = pane.call("get_mail_stats", days=365), pane.call("get_mail_stats", days=0)

    assert (year["period"], year["received"], year["complete"]) == ("week", 2, False)
    assert (everything["period"], everything["received"]) == ("year", 3)


def test_a_user_counts_only_their_own_inboxes(pane, google, box):
    second = google.add_mailbox("work@example.com")
    put(box, HOUR)
    put(second, HOUR)
    pane.link(second)
    assert pane.call("get_mail_stats")["topSenders"][0]["count"] == 2
    assert pane.call("get_mail_stats", inbox=ME)["received"] == 1
    nothing = pane.call("get_mail_stats", user="bo")
    assert (nothing["received"], nothing["timeToReply"]["medianSeconds"]) == (0, None)
    pane.refusal(404, "get_mail_stats", user="bo", inbox=box.inbox_id)
