"""The client against odd, broken and missing answers."""

import base64
import json
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from index.records import Alias
from ingest.compose.writing import MAX_LETTER_BYTES
from ingest.gmail import transport
from ingest.gmail.records import HistoryRecord
from ingest.provider import Gone, GrantRevoked, OverBudget, Rejected, RetryLater
from tests.clock import SimulatedClock
from tests.ingest.gmail.scripted import HANG_UP, error, reply

PROFILE = reply({"emailAddress": "Ada@Example.com", "historyId": "7"})
SENT = reply({"id": "m1", "threadId": "t1"})


def raised(kind, call, *args, **options):
    with pytest.raises(kind) as caught:
        call(*args, **options)
    return caught.value


def batch_reply(parts):
    body = b"".join(
        b"--b\r\nContent-Type: application/http\r\nContent-ID: <response-x + %d>\r\n\r\n"
        b"HTTP/1.1 %d X\r\nContent-Type: application/json\r\n\r\n%s\r\n" % (number, status, content)
        for number, (status, content, _) in parts.items()
    )
    return reply(body + b"--b--\r\n", content_type="multipart/mixed; boundary=b")


def mail(id, raw=b"Subject: x\r\n\r\n\xff\xfe?>"):
    return reply({"id": id, "raw": base64.urlsafe_b64encode(raw).decode().rstrip("=")})


@pytest.mark.parametrize(
    "answer",
    [
        HANG_UP,
        error(500),
        error(503),
        reply(b"<html>"),
        reply(b"{", content_length=99, connection="close"),
    ],
    ids=["hang-up", "500", "503", "not JSON", "cut short"],
)
def test_a_send_without_a_clear_answer_is_made_once_and_left_in_doubt(server, answer):
    server.script = [answer, SENT]
    assert raised(RetryLater, server.gmail().send_draft, "r1").maybe_done
    assert len(server.seen) == 1


def test_a_send_that_times_out_is_left_in_doubt(server, monkeypatch):
    monkeypatch.setattr(transport, "READ_SECONDS", 0.05)
    over = threading.Event()
    server.script = [lambda _: over.wait() and HANG_UP]
    assert raised(RetryLater, server.gmail().send_draft, "r1").maybe_done
    over.set()


def test_a_send_that_cannot_connect_is_not_in_doubt(server):
    gmail = server.gmail()
    server.close()
    assert not raised(RetryLater, gmail.send_draft, "r1").maybe_done


@pytest.mark.parametrize("answer", [HANG_UP, error(500), reply({"error": "invalid_client"}, 401)])
def test_a_send_that_gets_no_token_is_not_in_doubt(server, answer):
    server.routes["/token"] = answer
    assert not raised(RetryLater, server.gmail(expires_in=0).send_draft, "r1").maybe_done
    assert server.seen == []


def test_a_redirect_does_not_repeat_a_send(server):
    server.script = [reply(b"", 307, location=f"{server.url}/elsewhere"), SENT]
    raised(RetryLater, server.gmail().send_draft, "r1")
    assert len(server.seen) == 1


def test_reads_share_a_connection_and_a_send_opens_its_own(server):
    server.script = [PROFILE, PROFILE, SENT]
    gmail = server.gmail()
    gmail.profile(), gmail.profile(), gmail.send_draft("r1")
    first, second, send = (seen.port for seen in server.seen)
    assert first == second != send


def test_a_cookie_set_for_one_inbox_is_not_sent_for_another(server):
    server.script = [reply(PROFILE[1], set_cookie="who=ada"), PROFILE]
    server.gmail().profile(), server.gmail().profile()
    assert "cookie" not in server.seen[1].headers


def test_a_401_gets_one_refresh_and_the_new_grant_is_handed_over(server):
    saved = []
    server.script = [error(401), PROFILE, error(401), error(401)]
    gmail = server.gmail(on_refresh=saved.append)
    assert gmail.profile() == ("ada@example.com", 7, 0)
    assert [s.headers["authorization"] for s in server.seen] == ["Bearer first", "Bearer second"]
    assert [(g.refresh_token, g.access_token) for g in saved] == [("refresh-secret", "second")]
    assert not raised(RetryLater, gmail.profile).maybe_done
    assert len(server.seen) == 4


def test_threads_with_a_lapsed_token_share_one_refresh(server):
    server.script = [PROFILE] * 8
    gmail = server.gmail(expires_in=0)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: gmail.profile(), range(8)))
    assert len(server.asked("/token")) == 1


def test_a_token_that_cannot_be_saved_still_serves(server):
    def disk_full(grant):
        raise OSError

    server.script = [SENT]
    sent = server.gmail(on_refresh=disk_full, expires_in=0).send_draft("r1")
    assert (sent.message_id, sent.thread_id) == ("m1", "t1")


def test_a_dead_refresh_token_is_a_revoked_grant(server):
    server.routes["/token"] = reply({"error": "invalid_grant"}, 400)
    server.script = [error(401)]
    raised(GrantRevoked, server.gmail().fetch, ["a"])


@pytest.mark.parametrize(
    "answer",
    [
        error(429, retry_after="90"),
        error(429, retry_after="Mon, 21 Sep 2026 14:14:50 GMT"),
        error(429, message="User-rate limit exceeded.  Retry after 2026-09-21T14:14:50.000Z"),
        error(403, "userRateLimitExceeded", retry_after="90"),
    ],
)
def test_a_rate_limit_pauses_the_whole_inbox_for_the_time_named(server, answer):
    clock = SimulatedClock()
    server.script = [answer, PROFILE]
    gmail = server.gmail(clock)
    limit = raised(RetryLater, gmail.labels)
    assert (limit.seconds, limit.rate_limited, limit.maybe_done) == (90, True, False)
    assert raised(OverBudget, gmail.profile, urgent=True).seconds == 90
    clock.advance(90)
    assert gmail.profile().history_id == 7


def test_rate_limits_that_name_no_time_pause_longer_each_time(server):
    clock = SimulatedClock()
    server.script = [error(429, retry_after="soon")] * 4
    gmail = server.gmail(clock)
    for least in (1, 2, 4, 8):
        assert raised(RetryLater, gmail.labels).seconds is None
        pause = raised(OverBudget, gmail.labels).seconds
        assert least <= pause < least * 2
        clock.advance(pause + 0.01)


def test_a_sending_limit_does_not_stop_reading_for_hours(server):
    clock = SimulatedClock()
    server.script = [error(429, retry_after="20000"), PROFILE]
    gmail = server.gmail(clock)
    assert raised(RetryLater, gmail.send_draft, "r1").seconds == 20000
    clock.advance(2)
    assert gmail.profile().history_id == 7


def test_a_failed_precondition_is_believed_only_when_it_persists(server):
    server.script = [error(400, "failedPrecondition", "Precondition check failed.")] * 4
    gmail = server.gmail()
    for _ in range(3):
        assert not raised(RetryLater, gmail.labels).maybe_done
    assert raised(Rejected, gmail.labels).reason == "failedPrecondition"


def test_an_account_without_gmail_is_refused_at_once(server):
    server.script = [error(400, "failedPrecondition", "Mail service not enabled")]
    assert "no Gmail" in str(raised(Rejected, server.gmail().profile))


@pytest.mark.parametrize("answer", [HANG_UP, error(400, "invalidArgument", "Bad query: divorce")])
def test_an_error_quotes_neither_the_query_nor_gmail(server, answer):
    server.script = [answer]
    query = "divorce"
    caught = raised((RetryLater, Rejected), server.gmail().list_messages, query=query)
    assert query in server.seen[0].path
    assert query not in "".join(traceback.format_exception(caught))


def test_each_part_of_a_batch_stands_alone(server):
    parts = {
        6: mail("g"),
        0: mail("a"),
        1: error(404),
        2: error(429),
        3: reply(b'{"id": "d", "raw": "\xff'),
        4: reply({"id": "e", "raw": "not base64!"}),
        7: mail("someone-else"),
    }
    server.script = [batch_reply(parts)]
    gmail = server.gmail(SimulatedClock())
    found = gmail.fetch("abcdefgh")
    assert found["a"].raw == found["g"].raw == b"Subject: x\r\n\r\n\xff\xfe?>"
    assert [type(found[id]) for id in "bcdefh"] == [Gone] + [RetryLater] * 5
    assert gmail.quota.used() == 8 * 60
    raised(OverBudget, gmail.profile)


def test_a_401_inside_a_batch_renews_the_token_for_the_next_try(server):
    server.script = [batch_reply({0: mail("a"), 1: error(401)}), mail("b")]
    gmail = server.gmail()
    assert isinstance(gmail.fetch("ab")["b"], RetryLater)
    assert gmail.fetch("b")["b"].id == "b"
    assert server.seen[1].headers["authorization"] == "Bearer second"


def test_a_missing_batch_endpoint_does_not_read_as_deleted_mail(server):
    server.script = [error(404)]
    raised(Rejected, server.gmail().fetch, "ab")


def test_history_takes_numbers_of_any_size_and_sparse_records(server):
    big = 10**21
    record = {
        "id": big,
        "messagesDeleted": [{"message": {"id": 5}}],
        "labelsRemoved": [{"message": {"id": "a", "labelIds": ["X"]}, "labelIds": ["UNREAD"]}],
        "messagesAdded": [{"message": {"id": "a", "threadId": "t"}}],
    }
    server.script = [reply({"history": [{"id": "3", "messages": []}, record]}), reply({})]
    gmail = server.gmail()
    assert gmail.history(1) == (
        [
            HistoryRecord(big, "added", "a", "t", frozenset()),
            HistoryRecord(big, "unlabelled", "a", "a", frozenset({"UNREAD"})),
            HistoryRecord(big, "deleted", "5", "5", frozenset()),
        ],
        None,
        big,
    )
    assert gmail.history(big) == ([], None, big)


def test_aliases_start_with_the_primary_and_leave_out_pending_ones(server):
    entries = [
        {"sendAsEmail": "Work@example.org", "verificationStatus": "accepted"},
        {"sendAsEmail": "new@example.org", "verificationStatus": "pending"},
        {"sendAsEmail": "ada@example.com", "displayName": "Ada", "isPrimary": True},
    ]
    server.script = [reply({"sendAs": entries})]
    assert server.gmail().aliases() == [
        Alias("Ada", "ada@example.com"),
        Alias("", "work@example.org"),
    ]


def test_a_watch_on_another_topic_is_stopped_first(server):
    server.script = [
        error(400, "failedPrecondition", "Only one user push notification client allowed"),
        reply(b"", 204),
        reply({"historyId": 9, "expiration": "1800000000000"}),
    ]
    assert server.gmail().watch("projects/p/topics/t") == ("9", 1_800_000_000)
    assert "/stop" in server.seen[1].path
    assert json.loads(server.seen[2].body) == {"topicName": "projects/p/topics/t"}


@pytest.mark.parametrize("id", ["", ".", "..", "../messages/a", "a/b", "a?b", "%2e", "a\n", "é"])
def test_an_id_that_is_not_one_path_segment_never_reaches_gmail(server, id):
    gmail = server.gmail()
    for call in (gmail.get_draft, gmail.delete_draft, gmail.send_draft):
        raised(Gone, call, id)
    raised(Gone, gmail.update_draft, id, b"x")
    assert isinstance(gmail.fetch([id])[id], Gone)
    assert server.seen == []


def test_a_draft_past_gmails_limit_is_refused_before_it_is_uploaded(server):
    assert raised(Rejected, server.gmail().create_draft, bytes(MAX_LETTER_BYTES + 1)).status == 413
    assert server.seen == []
