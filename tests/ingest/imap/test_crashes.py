"""SIGKILL after each commit and each write to the server, while another client is at work too."""

import itertools
import os

import pytest

from mailpane.simulator import Simulator
from tests.imap_servers import ImapPane
from tests.pane import mail, options_for, wait_until
from tests.workers.outbox import victim
from tests.workers.outbox.test_crashes import FORKS, Died, Server

_IS_LONG_RUN = "MAILPANE_IMAP_ROUNDS" in os.environ
_SLOW = ("after index commit", "after bodies commit", "before state commit")
SKIPPED = [(name, nth) for name in _SLOW for nth in range(99) if not _IS_LONG_RUN]
"""Steps at which only `make faults` kills."""


@pytest.fixture
def google():
    with Simulator(victim.SharedClock(FORKS)) as simulator:
        yield simulator


@pytest.fixture
def server(google, account, servers, tmp_path):
    settings = {"ca_file": servers.certificate.path}
    account.deliver(mail("Bystander"))
    pane = ImapPane(google, tmp_path, **settings)
    pane.connect(account)
    pane.close()
    server = Server(options_for(google, tmp_path, **settings), google.clock)
    yield server
    server.stop()
    pane = ImapPane(google, tmp_path, **settings)
    pane.settle(600)
    pane.assert_equals(account)
    pane.close()
    assert len(account.copies()) == len(account.labels()), "The server has a message twice."


def archive(server, box, subject):
    box.deliver(mail(subject))
    server.ask("notify")
    items = [
        {"messageId": wait_until(lambda: server.ask("id_of", subject)), "inboxId": box.inbox_id}
    ]

    def times_done():
        assert box.where(subject) in (["INBOX"], ["Archive"])
        return box.where(subject).count("Archive")

    return "triage_messages", {"action": "archive", "items": items}, times_done


def compose(server, subject):
    return server.call("gmail_compose", to="bo@example.org", subject=subject, body="Noon?")


def edit(server, box, subject):
    draft_id = compose(server, subject)["draft_id"]

    def times_done():
        [saved] = (raw for raw in box.drafts() if f"Subject: {subject}\r".encode() in raw)
        return int(b"Later" in saved)

    return "gmail_update_draft", {"draft_id": draft_id, "body": "Later?"}, times_done


def send(server, box, subject):
    def times_done():
        assert box.where(subject) == (["Sent"] if subject in box.left() else ["Drafts"])
        return box.left().count(subject)

    return "gmail_send", {"draft_id": compose(server, subject)["draft_id"]}, times_done


@pytest.mark.parametrize(
    ("kind", "change", "writes"),
    [
        ("plain", archive, ["COPY", "STORE"]),
        ("dovecot", edit, ["APPEND", "STORE", "EXPUNGE"]),
        ("dovecot", send, ["submit", "APPEND", "EXPUNGE"]),
    ],
)
def test_a_kill_at_any_step_loses_nothing_and_repeats_nothing(server, account, change, writes):
    def settle():
        # SMTP leaves no proof, so a send that was cut short waits for the person, who asks around.
        wait_until(lambda: set(server.ask("open_states")) <= {"unknown"})
        server.ask("decide", key in account.left())
        server.settle()

    deaths = list(SKIPPED)
    for step in itertools.count(1):
        key = f"Step {step}"
        tool, arguments, times_done = change(server, account, key)
        acknowledged = None
        try:
            server.ask("arm", deaths)
            acknowledged = server.call(tool, key, **arguments)
            server.settle()
            server.ask("arm", None)
            break
        except Died as death:
            deaths.append(death.args[0])

        account.move("Bystander", ("Work", "INBOX")[step % 2])
        account.flag("Bystander", "\\Flagged", on=step % 3)
        account.clock.advance(1)
        settle()
        assert times_done() in ((1,) if acknowledged else (0, 1)), deaths
        repeated = server.call(tool, key, **arguments)
        if "not sent" in repeated.get("refused", ""):
            repeated = server.call(tool, key, **arguments)
        assert "refused" not in repeated, deaths
        server.settle()
        assert times_done() == 1, deaths

    assert times_done() == 1
    assert {(f"after {write}", 1) for write in writes} < set(deaths), deaths
