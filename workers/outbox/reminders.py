"""Running snoozes and follow-ups: at their time, and whenever their threads may have changed."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary

from index.state.outbox import FOLLOW_UP, WAKE, Kind, State
from workers.inboxes.mailbox import Mailbox
from workers.outbox import follow_ups, snoozes

SYNC_WAIT_SECONDS = 1


def fire_due(mailbox: Mailbox) -> float | None:
    """Returns the seconds until the next reminder is due, if one will be."""
    if not (waiting := mailbox.outbox.in_state(mailbox.id, [State.SCHEDULED], Kind.LABELS)):
        return None
    now = mailbox.clock()
    # An answer may have come while the server was stopped, so sync goes first.
    is_one_due = any(one.verb == FOLLOW_UP and (one.due_at or 0) <= now for one in waiting)
    snoozes.review(mailbox, [one for one in waiting if one.verb == WAKE])
    if is_one_due and not mailbox.catch_up():
        return SYNC_WAIT_SECONDS
    follow_ups.review(mailbox, [one for one in waiting if one.verb == FOLLOW_UP])
    waits = [(one.due_at or 0) - now for one in waiting]
    return min((wait for wait in waits if wait > 0), default=None)


class ReminderWatch:
    """A step of the sync job. It has an inbox's reminders reviewed when its mail has changed."""

    def __init__(self) -> None:
        self._reviewed: WeakKeyDictionary[Mailbox, Hashable] = WeakKeyDictionary()

    def __call__(self, mailbox: Mailbox) -> None:
        if (schedule := mailbox.schedule).waiting and not mailbox.index.files.damage:
            state = (mailbox.index.edition(), schedule.version)
            if self._reviewed.get(mailbox) != state:
                self._reviewed[mailbox] = state
                mailbox.label_changes.wake()
