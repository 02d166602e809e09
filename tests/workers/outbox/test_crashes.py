"""SIGKILL at each commit and each Gmail call of a change, then a restart on the same folder."""

import itertools
import multiprocessing
import signal
from datetime import UTC, datetime
from functools import partial

import pytest
import redis

from index.clock import HOUR
from mailpane.simulator import Simulator
from tests.pane import ME, Pane, mail, options_for, wait_until
from tests.programs import redis_url  # noqa: F401
from tests.workers.outbox import victim
from tests.workers.outbox.letters import parsed

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["pytest", victim.__name__])


class Died(Exception):
    pass


class Server:
    def __init__(self, options, clock):
        self._options, self.clock, self._keys = options, clock, itertools.count()
        self._start()

    def _start(self):
        self._pipe, theirs = FORKS.Pipe()
        self._process = FORKS.Process(target=victim.serve, args=(self._options, self.clock, theirs))
        self._process.start()
        theirs.close()

    def stop(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def ask(self, order, *arguments):
        try:
            self._pipe.send((order, arguments))
        except BrokenPipeError:
            assert self._pipe.poll()
        outcome, answer = self._pipe.recv()
        if outcome == "answer":
            return answer
        self._process.join()
        assert self._process.exitcode == -signal.SIGKILL
        self._pipe.close()
        self._start()
        raise Died(answer)

    def call(self, tool, key=None, **arguments):
        return self.ask("call", tool, key or f"other {next(self._keys)}", arguments)

    def settle(self):
        def is_empty():
            states = self.ask("open_states")
            self.clock.advance(10 if "unknown" in states else 0.1)
            return not states

        wait_until(is_empty)

    def mirror(self, box):
        self.ask("notify")
        wait_until(lambda: self.ask("labels") == {id: box.labels(id) for id in box.messages})


@pytest.fixture(params=["memory", "redis"])
def world(request, tmp_path):
    url = request.getfixturevalue("redis_url") if request.param == "redis" else None
    with Simulator(victim.SharedClock(FORKS)) as google:
        box = google.add_mailbox(ME)
        pane = Pane(google, tmp_path)
        pane.link(box)
        pane.close()
        server = Server(options_for(google, tmp_path, redis_url=url), google.clock)
        try:
            yield server, box
        finally:
            server.stop()
    if url:
        with redis.Redis.from_url(url) as client:
            assert client.info("commandstats")["cmdstat_lpush"]["calls"] > 10


def archive(server, box, subject):
    id = box.deliver(mail(subject), ["INBOX"])
    server.mirror(box)
    return "gmail_archive_thread", {"thread_id": id}, lambda: int(box.labels(id) == set())


def undo(server, box, subject):
    tool, arguments, is_archived = archive(server, box, subject)
    undo_id = server.call(tool, **arguments)["undo_id"]
    server.settle()
    assert is_archived()
    return "undo_view_action", {"undoId": undo_id}, lambda: 1 - is_archived()


def compose(server, box, subject):
    def made():
        return sum(parsed(box.draft(id).raw())["subject"] == subject for id in box.drafts)

    return "gmail_compose", {"to": "bo@example.org", "subject": subject, "body": "Noon?"}, made


def send(server, box, subject):
    tool, arguments, _ = compose(server, box, subject)
    draft = {"draft_id": server.call(tool, **arguments)["draft_id"]}
    server.mirror(box)
    return "gmail_send", draft, lambda: sum(parsed(raw)["subject"] == subject for raw in box.sent)


WRITES = {
    archive: "messages.modify",
    undo: "messages.modify",
    compose: "drafts.create",
    send: "drafts.send",
}


@pytest.mark.parametrize("change", WRITES)
def test_a_kill_at_any_step_loses_nothing_acknowledged_and_repeats_nothing(world, change):
    server, box = world
    deaths = []
    for step in itertools.count(1):
        key = f"Step {step}"
        tool, arguments, times_done = change(server, box, key)
        acknowledged = None
        try:
            server.ask("arm", deaths)
            acknowledged = server.call(tool, key, **arguments)
            server.settle()
            server.ask("arm", None)
            break
        except Died as death:
            deaths.append(death.args[0])

        server.settle()
        assert times_done() in ((1,) if acknowledged else (0, 1)), deaths
        repeated = server.call(tool, key, **arguments)
        if change is send and "refused" in repeated:
            # It died with the send marked as begun and not yet made. Only a caller may retry.
            assert (times_done(), "draft is intact" in repeated["refused"]) == (0, True), deaths
            repeated = server.call(tool, key, **arguments)
        assert "refused" not in repeated and acknowledged in (None, repeated), deaths
        server.settle()
        assert times_done() == 1, deaths

    assert times_done() == 1
    server.mirror(box)
    assert len(box.sent) == box.calls["drafts.send"] == (step if change is send else 0)
    assert {(f"before {WRITES[change]}", 1), (f"after {WRITES[change]}", 1)} < set(deaths), deaths
    assert {("before state commit", 3), ("after state commit", 3)} < set(deaths), deaths


def rule(server, box, subject):
    if not server.call("list_rules")["rules"]:
        server.call("save_rule", name="Stars", query="subject:step", actions=["star"])
    ids = []
    return lambda: ids.append(box.deliver(mail(subject), ["INBOX"])), ids, "star", {"STARRED"}


def reminder(action, verb, server, box, subject):
    id = box.deliver(mail(subject), ["INBOX"])
    server.mirror(box)
    until = datetime.fromtimestamp(server.clock() + HOUR, UTC).isoformat()
    server.call("triage_messages", action=action, items=[{"messageId": id}], until=until)
    server.clock.advance(1)
    wait_until(lambda: server.ask("open_states") == ["scheduled"])
    return lambda: server.clock.advance(HOUR), [id], verb, {"UNREAD"}


@pytest.mark.parametrize("world", ["memory"], indirect=True)
@pytest.mark.parametrize(
    "prepare",
    [rule, partial(reminder, "snooze", "wake"), partial(reminder, "follow_up", "follow_up")],
    ids=["rule", "wake", "follow-up"],
)
def test_what_runs_by_itself_happens_once_wherever_it_is_killed(world, prepare):
    server, box = world
    deaths = []

    def finish():
        server.ask("notify")
        wait_until(lambda: server.settle() or box.labels(ids[0]) == {"INBOX", *marks})

    for step in itertools.count(1):
        trigger, ids, verb, marks = prepare(server, box, f"Step {step}")
        try:
            server.ask("arm", deaths)
            trigger()
            finish()
            server.ask("arm", None)
        except Died as death:
            deaths.append(death.args[0])
        finish()
        actions = server.call("get_triage_activity", limit=50)["actions"]
        assert [one["state"] for one in actions if one["action"] == verb] == ["done"] * step, deaths
        if len(deaths) < step:
            break
    assert {("after messages.modify", 1), ("after state commit", 2)} < set(deaths), deaths
