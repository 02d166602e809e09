"""An inbox's snoozes, follow-ups and waiting sends, kept in memory for the lists that show them."""

from collections.abc import Iterable

from index.state.outbox import FOLLOW_UP, WAKE, Action, Kind, State


class Schedule:
    """An image of `Outbox.timed`. It is replaced, never changed."""

    def __init__(self, actions: Iterable[Action], version: int) -> None:
        self.version = version
        self.sends: list[Action] = []
        self.waiting: list[Action] = []
        """Reminders whose time has not come."""
        self.fired: list[Action] = []
        for action in actions:
            if action.kind == Kind.SEND:
                self.sends.append(action)
            elif action.message_ids:
                (self.waiting if action.state == State.SCHEDULED else self.fired).append(action)
        self.snoozed = {
            id: one for one in self.waiting if one.verb == WAKE for id in one.message_ids
        }
        """The wake of each snoozed message, by message id."""
        self.follow_ups = {
            id: one for one in self.waiting if one.verb == FOLLOW_UP for id in one.detail.threads
        }
        """By thread id."""

    def wakes_at(self, message_id: str, thread_id: str) -> float | None:
        reminder = self.snoozed.get(message_id) or self.follow_ups.get(thread_id)
        return reminder.due_at if reminder else None


def fired_at(reminder: Action) -> float:
    return reminder.started_at or reminder.due_at or 0
