"""One user's waiting calls leave threads for the others."""

import threading
from concurrent.futures import ThreadPoolExecutor

from api.threads import THREADS, THREADS_PER_USER
from tests.pane import wait_until
from workers.mail.inboxes import InboxDirectory


def test_a_user_with_many_waiting_calls_holds_only_their_share(pane, monkeypatch):
    go, running = threading.Event(), []
    pane.key("me"), pane.key("bo")
    labels = InboxDirectory.labels

    def slow(self, user_id, *arguments):
        running.append(user_id)
        go.wait(60)
        return labels(self, user_id, *arguments)

    monkeypatch.setattr(InboxDirectory, "labels", slow)
    with ThreadPoolExecutor(THREADS + 6) as pool:
        calls = [pool.submit(pane.post, "list_labels") for _ in range(THREADS + 6)]
        wait_until(lambda: len(running) >= THREADS_PER_USER)
        pane.call("show_inbox", user="bo")
        held = len(running)
        go.set()
    assert held == THREADS_PER_USER
    assert {call.result().status_code for call in calls} == {200}
