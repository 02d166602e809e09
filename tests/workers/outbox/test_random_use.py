"""Our changes, undo, changes made in Gmail, faults and restarts, in seeded random order."""

import random
from collections import Counter

import pytest

from index.clock import DAY
from index.state.outbox import OPEN, Kind
from tests.pane import ME, mail
from tests.workers.outbox.letters import act, later, parsed

WRITES = ["messages.modify", "drafts.create", "drafts.update", "drafts.send", "history.list"]
ACTIONS = ["archive", "trash", "spam", "star", "unstar", "read", "unread", "label", "unlabel"]


class Use:
    def __init__(self, pane, box, seed):
        self.pane, self.box, self.faults = pane, box, pane.gmail.faults
        self.random = random.Random(seed)
        box.create_label("Work")
        self.ours = [box.deliver(mail(f"Ours {n}")) for n in range(4)]
        """Only we change these, so Gmail must end up with what reads last showed."""
        self.shared = [box.deliver(mail(f"Shared {n}")) for n in range(4)]
        self.undo_ids, self.composed, self.sent = [], [], set()
        pane.settle()
        self.note_shown()

    def note_shown(self):
        indexed = self.pane.indexed(self.box)
        self.shown = {id: indexed[id] for id in self.ours}

    def attempt(self, tool, **arguments):
        response = self.pane.post(tool, **arguments)
        assert response.status_code in (200, 400, 404, 409, 503), response.text
        return response.status_code

    def change(self):
        action = self.random.choice(ACTIONS)
        labels = [self.random.choice(["Work", "INBOX"])] if "label" in action else []
        ids = self.random.sample(self.ours + self.shared, 3)
        self.undo_ids.append(act(self.pane, self.box, action, *ids, labelIds=labels)["undoId"])
        self.note_shown()

    def change_thread(self):
        verb = self.random.choice(["archive_thread", "mark_thread_done", "unmark_thread_done"])
        self.attempt(f"gmail_{verb}", thread_id=self.random.choice(self.shared))

    def snooze(self):
        until = later(self.pane, self.random.choice([5, 100]))
        result = act(self.pane, self.box, "snooze", self.random.choice(self.shared), until=until)
        self.undo_ids.append(result["undoId"])

    def undo(self):
        self.attempt("undo_view_action", undoId=self.random.choice([None, *self.undo_ids[-3:]]))
        self.note_shown()

    def compose(self):
        self.composed.append(f"Letter {len(self.composed)}")
        new = {"to": "bo@example.org", "subject": self.composed[-1], "body": "Hi"}
        assert self.attempt("gmail_compose", **new) in (200, 503)

    def use_draft(self):
        # A draft that is rewritten or sent before its lost answer is settled is made again.
        in_doubt = self.pane.node.stores.outbox.in_state(self.box.inbox_id, OPEN, Kind.CREATE_DRAFT)
        if not in_doubt and (drafts := sorted(self.box.drafts)):
            id = self.random.choice(drafts)
            subject = parsed(self.box.draft(id).raw())["subject"]
            if self.random.random() < 0.3:
                self.attempt("gmail_update_draft", draft_id=id, body=str(self.random.random()))
            elif self.random.random() < 0.2:
                self.box.save_draft(mail(subject, "Edited", sender=ME, to="bo@example.org"), id)
            elif self.attempt("gmail_send", draft_id=id) == 200:
                self.sent.add(subject)

    def change_in_gmail(self):
        id, label = (
            self.random.choice(self.shared),
            self.random.choice(["INBOX", "TRASH", "UNREAD"]),
        )
        chance = self.random.random()
        if chance < 0.2 or id not in self.box.messages:
            self.shared.append(self.box.deliver(mail("New")))
        elif chance < 0.3:
            self.box.delete(id)
        elif chance < 0.4:
            self.box.expire_history()
        else:
            self.box.modify(id, **{self.random.choice(["add", "remove"]): [label]})

    def fault(self):
        method, after_effect = self.random.choice(WRITES), self.random.random() < 0.6
        chance = self.random.random()
        if chance < 0.15 or self.faults.down:
            self.faults.down = not self.faults.down
        elif chance < 0.3:
            self.faults.fail(method, 429)
        elif chance < 0.6:
            self.faults.fail(method, 500, after_effect=after_effect)
        else:
            self.faults.hang_up(method, after_effect=after_effect)

    def wait(self):
        self.pane.settle(self.random.choice([1, 1, 20, 70]))

    def restart(self):
        self.pane.restart()


STEPS = {
    Use.change: 10,
    Use.change_thread: 2,
    Use.snooze: 2,
    Use.undo: 6,
    Use.compose: 2,
    Use.use_draft: 3,
    Use.change_in_gmail: 5,
    Use.fault: 5,
    Use.wait: 7,
    Use.restart: 0.5,
}


@pytest.mark.parametrize("seed", (0, 10))
def test_any_mix_ends_with_the_index_equal_to_gmail_and_the_outbox_empty(pane, box, seed):
    use = Use(pane, box, seed)
    for step in use.random.choices(list(STEPS), list(STEPS.values()), k=100):
        step(use)
    pane.gmail.faults.clear()
    for seconds in (1, 100, 100, DAY, 1):
        pane.settle(seconds)

    pane.assert_mirrors(box)
    assert (
        pane.node.stores.outbox.in_state(box.inbox_id, OPEN),
        len(pane.mailbox(box).index.overlay),
    ) == ([], 0)
    assert {id: box.labels(id) for id in use.ours} == use.shown
    sent = Counter(parsed(raw)["subject"] for raw in box.sent)
    unsent = Counter(parsed(box.draft(id).raw())["subject"] for id in box.drafts)
    assert sent + unsent == Counter(use.composed) and use.sent <= sent.keys()
