"""Changes that waited in a backup. The user may have chosen otherwise since, so they decide."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection, select, update

from index.errors import Conflict, NotFound
from index.state.inboxes import inboxes
from index.state.outbox import NOT_BEGUN, Action, Kind, State, Writer, actions
from workers.accounts.mailbox import Mailbox
from workers.outbox.label_changes import WAKE, show
from workers.outbox.requester import OldRequester

Decision = Literal["apply", "dismiss"]

HELD_SEND = (
    "This send was waiting when the backup was made, and may have been sent or cancelled since. "
    "Check the draft; gmail_send sends it."
)
HELD_CHANGE = "It was waiting when the backup was made, and may have been made or undone since."
DISMISSED = "It was dismissed after a restore."


def hold_waiting(connection: Connection) -> int:
    """Hold all that a restored database would do to Gmail, and return how many actions that is.

    An import has no life outside the backup, so its changes go on. A send that had begun is
    never repeated, so it needs no holding.
    """
    is_send = actions.c.kind == Kind.SEND
    sends = is_send & actions.c.state.in_(NOT_BEGUN)
    changes = (
        ~is_send
        & actions.c.state.in_([*NOT_BEGUN, State.STARTED])
        & actions.c.inbox_id.in_(select(inboxes.c.id).where(inboxes.c.source == "gmail"))
    )
    hold = update(actions).values(state=State.HELD, error_status=400, reported=False)
    return sum(
        connection.execute(hold.where(waiting).values(error=why)).rowcount
        for waiting, why in ((sends, HELD_SEND), (changes, HELD_CHANGE))
    )


def is_held_change(action: Action) -> bool:
    return action.state == State.HELD and action.kind != Kind.SEND


def held_changes(mailbox: Mailbox) -> list[Action]:
    return list(filter(is_held_change, mailbox.services.outbox.in_state(mailbox.id, [State.HELD])))


def message_ids(action: Action) -> list[str]:
    return [id for delta in action.detail.deltas for id in delta.ids]


def warnings(mailbox: Mailbox) -> list[str]:
    """One for them all. It stays until each is decided, or snoozed mail could be forgotten."""
    held = list(filter(is_held_change, mailbox.troubles))
    if not held:
        return []
    count = len({action.id for action in held})
    snoozed = any(action.verb == WAKE for action in held)
    return [
        f"In {mailbox.inbox.name}, {'1 change is' if count == 1 else f'{count:,} changes are'} "
        f"held since a backup was restored{', so snoozed mail will not come back' * snoozed}. "
        f"Apply or dismiss each at {mailbox.services.options.public_url}/settings#held"
    ]


def resolve(
    requester: OldRequester, undo_ids: Collection[str], decision: Decision, result_json: str = ""
) -> None:
    node, user_id, touched = requester.node, requester.user_id, set()
    with node.outbox.writing() as writer:
        for undo_id in dict.fromkeys(undo_ids):
            if not (asked := writer.request(user_id, undo_id)):
                raise NotFound("There is no action with this id. get_triage_activity lists them.")
            if not (held := list(filter(is_held_change, asked))):
                raise Conflict("This is not held, or it is a send, which is made from its draft.")
            for action in held:
                mailbox = node.mailboxes.one(user_id, action.inbox_id)
                touched.add(mailbox)
                if decision == "apply":
                    _release(writer, mailbox, action)
                else:
                    writer.move(action, State.CANCELLED, undoable=False, error=DISMISSED)
        if requester.claim:
            requester.claim.record(writer.connection, result_json)
    for mailbox in touched:
        mailbox.troubles = node.outbox.troubles(mailbox.id)
        mailbox.wake(*mailbox.duties["drain"])


def _release(writer: Writer, mailbox: Mailbox, action: Action) -> None:
    if action.kind != Kind.LABELS:
        # The lane looks for the result of an attempt that had begun before it makes another.
        state = State.STARTED if action.started_at else State.QUEUED
        writer.move(action, state, error=None, error_status=None)
        return
    writer.move(action, State.SCHEDULED, error=None, error_status=None)
    if action.verb != WAKE:
        # It is the user's latest choice, so it goes last, and its time to be undone starts here.
        writer.requeue(action, created_at=mailbox.services.clock())
        show(writer, mailbox, action)
