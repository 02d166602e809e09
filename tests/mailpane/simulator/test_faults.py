from datetime import datetime
from http.client import HTTPConnection

import pytest
from googleapiclient.errors import HttpError
from googleapiclient.http import BatchHttpRequest


@pytest.fixture
def batch_get(simulator, service):
    """Gets messages in one batch, and gives each part's message id or error status."""

    def run(ids, path="/batch"):
        results = []
        batch = BatchHttpRequest(
            lambda _, answer, error: results.append(error.status_code if error else answer["id"]),
            batch_uri=simulator.url + path,
        )
        messages = service.users().messages()
        for id in ids:
            batch.add(messages.get(userId="me", id=id, format="raw"))
        batch.execute()
        return results

    return run


@pytest.mark.parametrize("path", ["/batch", "/batch/gmail/v1"])
def test_a_batch_is_one_round_trip_with_a_status_per_part(
    simulator, batch_get, mailbox, letter, path
):
    good, limited = mailbox.deliver(letter()), mailbox.deliver(letter())
    simulator.faults.fail("messages.get", 429, message_id=limited)

    assert batch_get([good, "gone", limited], path) == [good, 404, 429]
    assert simulator.round_trips == 1
    assert batch_get([limited], path) == [limited]
    assert mailbox.calls == {"messages.get": 4}
    assert mailbox.fetched == {good: 1, limited: 1}


def test_a_batch_of_over_a_hundred_is_refused(batch_get):
    with pytest.raises(HttpError, match="1 to 100"):
        batch_get(["a"] * 101)


def test_quota_runs_out_and_returns_at_the_time_it_names(
    batch_get, gmail, refusal, mailbox, letter, clock
):
    id = mailbox.deliver(letter())
    mailbox.units_per_minute = 6000
    assert batch_get([id] * 100) == [id] * 100
    clock.advance(59)

    status, reason, message = refusal("getProfile")

    assert (status, reason, mailbox.units, mailbox.throttled) == (429, "rateLimitExceeded", 6000, 1)
    retry_at = datetime.fromisoformat(message.split("Retry after ")[1]).timestamp()
    assert retry_at == pytest.approx(clock.now + 1, abs=0.01)
    clock.now = retry_at
    gmail("messages.get", id=id, format="metadata")
    assert mailbox.units == 6020


def test_a_failure_lasts_as_many_times_as_asked(simulator, gmail, refusal):
    simulator.faults.fail("labels.list", 403, "userRateLimitExceeded", times=2, message="Slow")

    for _ in range(2):
        assert refusal("labels.list") == (403, "userRateLimitExceeded", "Slow")
    assert gmail("labels.list")["labels"]


def test_clear_ends_an_outage_and_an_endless_failure(simulator, gmail, refusal):
    simulator.faults.fail("*", 500, times=None)
    assert [refusal("getProfile")[0] for _ in range(3)] == [500] * 3
    simulator.faults.down = True
    assert refusal("getProfile")[0] == 503

    simulator.faults.clear()

    assert gmail("getProfile")["messagesTotal"] == 0


def test_flakiness_repeats_for_a_seed(simulator, batch_get, mailbox, letter):
    id = mailbox.deliver(letter())
    runs = []
    for _ in range(2):
        simulator.faults.flaky(0.3, seed=2)
        runs.append(batch_get([id] * 40))

    assert runs[0] == runs[1]
    assert {id, 429} < set(runs[0])


@pytest.mark.parametrize(("after_effect", "labels"), [(False, {"INBOX"}), (True, {"TRASH"})])
def test_a_hang_up_comes_before_or_after_the_work(
    simulator, service, gmail, mailbox, letter, after_effect, labels
):
    id = mailbox.deliver(letter(), ["INBOX"])
    gmail("getProfile")
    simulator.faults.hang_up("messages.trash", after_effect)
    # Google's usual transport would hide the hang-up by sending again.
    connection = HTTPConnection(simulator.url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {service._http.credentials.token}"}
    connection.request("POST", f"/gmail/v1/users/me/messages/{id}/trash", headers=headers)

    with pytest.raises(ConnectionError):
        connection.getresponse()
    assert mailbox.labels(id) == labels


def test_hooks_can_change_mail_around_a_call(simulator, gmail, mailbox, letter):
    seen = []
    simulator.faults.before("messages.list", lambda method: mailbox.deliver(letter()))
    simulator.faults.after("messages.list", lambda method: mailbox.deliver(letter()))
    simulator.faults.after("*", seen.append)

    assert len(gmail("messages.list")["messages"]) == 1
    assert gmail("getProfile")["messagesTotal"] == 2
    assert seen == ["messages.list", "getProfile"]


def test_closing_ends_connections_that_are_kept_alive(simulator, gmail):
    gmail("getProfile")

    simulator.close()

    with pytest.raises(ConnectionError):
        gmail("getProfile")
