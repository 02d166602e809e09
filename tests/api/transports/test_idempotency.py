import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, select

from index.clock import DAY, Clock
from index.errors import BadGateway, Conflict, NotFound
from index.state.idempotency import Idempotency, idempotency_keys

pytestmark = pytest.mark.both_databases


CHANGE = "/api/v1/services/toy_change"


def change(http, key, headers=(), **arguments):
    return http.post(CHANGE, json=arguments, headers={"Idempotency-Key": key, **dict(headers)})


def test_a_write_needs_a_key_of_sensible_length(http, ledger):
    assert "Idempotency-Key" in http.post(CHANGE).json()["error"]["message"]
    assert [change(http, key).status_code for key in (" ", "k" * 256)] == [422, 422]
    assert ledger.changes == []


def test_a_repeat_is_replayed_whatever_its_order_and_defaults(http, ledger):
    first = change(http, "k", subject="Hi", wait=False)
    assert change(http, " k ", body="", subject="Hi").content == first.content
    assert len(ledger.changes) == 1


def test_a_key_is_refused_for_other_arguments_and_null_is_not_omitted(http):
    change(http, "k")
    assert change(http, "k", body="other").status_code == 422
    assert change(http, "k", subject=None).status_code == 422


def test_users_do_not_share_keys(http, new_key):
    change(http, "k")
    assert change(http, "k", {"X-API-KEY": new_key(user="bo")}).json() == {"changes": 2}


def test_a_repeat_of_a_running_request_conflicts(http, ledger):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(change, http, "k", wait=True)
        while not ledger.changes:
            time.sleep(0.005)
        status = change(http, "k", wait=True).status_code
        ledger.go_on.set()
    assert (status, first.result().status_code, len(ledger.changes)) == (409, 200, 1)


def test_a_key_lasts_a_day_and_is_then_purged(http, node):
    change(http, "old"), change(http, "k")
    node.services[Clock].advance(DAY - 1)
    assert change(http, "k").json() == {"changes": 2}
    node.services[Clock].advance(1)
    assert change(http, "k", body="new").json() == {"changes": 3}
    node.services[Clock].advance(DAY / 2)
    change(http, "k", body="new")
    with node.stores.engine.connect() as connection:
        assert connection.scalars(select(idempotency_keys.c.key)).all() == ["k"]


@pytest.fixture
def attempt(node):
    """Runs a change under one key, each time as if in a new process."""
    user = node.stores.users.ensure("ada")

    def run(error=None, roll_back=False, **recorded):
        def tool(claim):
            found = claim.action_id
            with node.stores.engine.begin() as connection:
                if recorded:
                    claim.record(connection, **recorded)
                if roll_back:
                    raise error("no")
            if error:
                raise error("no")
            return recorded.get("result_json") or f"ran with {found}"

        try:
            return Idempotency(node.stores.engine, node.services[Clock]).once(
                user, "tool", "k", "same", tool
            )
        except BaseException as raised:
            return type(raised)

    return run


def test_a_result_recorded_with_the_change_survives_a_crash(attempt):
    attempt(KeyboardInterrupt, result_json="first")
    assert attempt() == "first"


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError, BadGateway, Conflict])
def test_a_retry_waits_for_the_action_that_was_recorded(attempt, error):
    assert attempt(error, action_id="a1") is error
    assert attempt() == "ran with a1"
    assert attempt(NotFound) == "ran with a1"


@pytest.mark.parametrize("recorded", [{}, {"action_id": "a1"}])
def test_an_ordinary_error_frees_the_key(attempt, recorded):
    attempt(NotFound, **recorded)
    assert attempt() == "ran with None"


@pytest.mark.parametrize("error", [RuntimeError, Conflict])
def test_a_change_that_rolled_back_frees_the_key(attempt, error):
    attempt(error, roll_back=True, action_id="a1")
    assert attempt() == "ran with None"


def test_an_unexpected_failure_with_nothing_recorded_holds_the_key(attempt):
    attempt(RuntimeError)
    assert attempt() is Conflict


def test_a_tool_that_records_its_result_costs_no_other_commit(node):
    user, keys = (
        node.stores.users.ensure("ada"),
        Idempotency(node.stores.engine, node.services[Clock]),
    )

    def tool(claim):
        with node.stores.engine.begin() as connection:
            claim.record(connection, "{}")
        return "{}"

    keys.once(user, "tool", "first", "same", tool)
    commits = []
    event.listen(node.stores.engine, "commit", commits.append)
    keys.once(user, "tool", "second", "same", tool)
    assert len(commits) == 1
