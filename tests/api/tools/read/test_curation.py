import pytest

from tests.pane import mail

pytestmark = pytest.mark.both_databases


@pytest.fixture
def threads(pane, box):
    ids = []
    for n in range(3):
        ids.append(box.deliver(mail(f"Number {n}")))
        pane.settle()
    return ids


def save(pane, *judgments, **more):
    full = [{"bucket": "fyi"} | judgment for judgment in judgments]
    return pane.call("inbox_save_curation", judgments=full, **more)


def ledger(pane, field, **filters):
    records = pane.call("inbox_get_curation", **filters)["records"]
    return {record["thread_id"]: record[field] for record in records}


def coverage(pane):
    return tuple(pane.call("inbox_get_curation", bucket="noise")["coverage"].values())


def test_verdicts_are_sorted_filtered_and_replaced_whole(pane, threads):
    a, b, c = threads
    saved = save(
        pane,
        {"thread_id": a},
        {"thread_id": b, "importance": 0, "summary": "Old"},
        {"thread_id": c, "importance": 0.9, "bucket": " Needs_Reply "},
        curator_version="v1",
    )
    assert saved == {"saved": 3, "thread_ids": threads}
    assert list(ledger(pane, "curator_version").items()) == [(c, "v1"), (b, "v1"), (a, "v1")]
    assert list(ledger(pane, "state", bucket="fyi", limit=1)) == [b]
    save(pane, {"thread_id": b})
    assert ledger(pane, "summary")[b] is None
    assert pane.call("inbox_get_curation", user="other")["records"] == []


def test_only_new_mail_makes_a_verdict_stale(pane, box, threads):
    a, b, _ = threads
    save(pane, {"thread_id": a, "importance": 1}, {"thread_id": b})
    pane.call("gmail_mark_thread_read", thread_id=b)
    pane.settle()
    pane.call("gmail_reply_to_thread", thread_id=b)
    box.deliver(mail("Re: Number 0"), thread_id=a)
    pane.settle()
    assert ledger(pane, "ledger_status") == {a: "stale", b: "curated"}
    assert (coverage(pane), list(ledger(pane, "state", fresh_only=True, limit=1))) == (
        (1, 1, 1),
        [b],
    )
    found = pane.call("inbox_search")["items"]
    assert [(one["ledger_status"], one["importance_prior"] is None) for one in found] == [
        ("stale", True),
        ("uncurated", False),
        ("curated", True),
    ]
    save(pane, {"thread_id": a})
    assert coverage(pane) == (2, 0, 1)


def test_acting_on_a_thread_moves_its_record_and_makes_none(pane, box, threads):
    a, b, c = threads
    save(pane, *({"thread_id": id} for id in threads))
    unjudged = box.deliver(mail())
    pane.settle()
    for id in (a, unjudged):
        pane.call("gmail_archive_thread", thread_id=id)
    pane.call("gmail_mark_thread_done", thread_id=b)
    pane.call("gmail_unmark_thread_done", thread_id=b)
    draft = pane.call("gmail_reply_to_thread", thread_id=c)
    assert ledger(pane, "state") == {a: "dismissed", b: "dismissed", c: "acted"}
    assert ledger(pane, "draft_id", state="acted") == {c: draft["draft_id"]}


def test_coverage_counts_the_whole_inbox(pane, box):
    ids = [box.deliver(b"From: ana@example.org\r\nSubject: %d\r\n\r\nHi" % n) for n in range(230)]
    box.deliver(mail(), ["INBOX", "CATEGORY_PROMOTIONS"])
    pane.settle()
    save(pane, *({"thread_id": id} for id in (*ids[:20], "unknown")))
    assert (coverage(pane), len(ledger(pane, "state"))) == ((20, 0, 210), 21)


def test_a_search_takes_a_query_or_gives_all_that_changed(pane, box, threads):
    def found(**arguments):
        return [one["thread_id"] for one in pane.call("inbox_search", **arguments)["items"]]

    since = pane.call("inbox_search")["current_history_id"]
    assert found(since_history_id=since) == []
    box.deliver(mail("Re: Number 0"), thread_id=threads[0])
    pane.settle()
    new = box.deliver(mail("New"))
    pane.settle()
    assert found(since_history_id=since, query="nothing", limit=1) == [new, threads[0]]
    assert found(since_history_id="expired", query="subject:2") == [threads[2]]


def test_notes_are_encrypted_at_rest(pane, threads):
    save(pane, {"thread_id": threads[0], "summary": "The merger", "reasoning": "A merger"})
    assert ledger(pane, "summary") == {threads[0]: "The merger"}
    stored = b"".join(path.read_bytes() for path in pane.home.glob("state.db*"))
    assert threads[0].encode() in stored and b"merger" not in stored
