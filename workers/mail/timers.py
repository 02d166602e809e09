"""The reminder that a thread waits for, and where the sending of a draft stands."""

from collections.abc import Iterable

from index.state.outbox import Action, Kind, State
from workers.inboxes.mailbox import Mailbox


def reminder_of(mailbox: Mailbox, thread_id: str, message_ids: Iterable[str]) -> Action | None:
    """Its snooze, or else its follow-up."""
    schedule = mailbox.schedule
    snoozes = filter(None, map(schedule.snoozed.get, message_ids))
    return next(snoozes, None) or schedule.follow_ups.get(thread_id)


def open_sends(mailbox: Mailbox) -> dict[str, Action]:
    """By draft id: sends that wait for their time or for approval, and those that went wrong."""
    troubled = [one for one in mailbox.troubles if one.kind == Kind.SEND]
    waiting = [
        one for one in mailbox.schedule.sends if one.state in (State.SCHEDULED, State.AWAITING)
    ]
    return {send.draft_id: send for send in (*troubled, *waiting) if send.draft_id}
