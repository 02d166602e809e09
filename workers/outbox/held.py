"""Changes that waited in a backup. The user may have chosen otherwise since, so they decide."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select, update

from index.errors import Conflict, NotFound
from index.state.inboxes import inboxes
from index.state.outbox import NOT_BEGUN, REMINDERS, Action, Kind, Outbox, State, Writer, actions
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.outbox.label_changes import show
from workers.outbox.requester import Requester

Decision = Literal["apply", "dismiss"]

HELD_SEND = (
    "This send was waiting when the backup was made, and may have been sent or cancelled since. "
    "Check the draft."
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
        actions.c.kind.not_in([Kind.SEND, Kind.FILE_SENT])
        & actions.c.state.in_([*NOT_BEGUN, State.STARTED])
        & actions.c.inbox_id.in_(select(inboxes.c.id).where(inboxes.c.source != "import"))
    )
    hold = update(actions).values(state=State.HELD, error_status=400, reported=False)
    return sum(
        connection.execute(hold.where(waiting).values(error=why)).rowcount
        for waiting, why in ((sends, HELD_SEND), (changes, HELD_CHANGE))
    )


@dataclass(frozen=True)
class HeldChanges:
    """Applies or dismisses the changes that a restore has held."""

    mailboxes: Mailboxes
    outbox: Outbox

    def resolve(
        self, requester: Requester, ids: Collection[str], decision: Decision, result_json: str = ""
    ) -> None:
        user_id, touched = requester.user_id, set()
        with self.outbox.writing() as writer:
            for undo_id in dict.fromkeys(ids):
                if not (asked := writer.request(user_id, undo_id)):
                    hint = "get_triage_activity lists them."
                    raise NotFound("There is no action with this id.", hint=hint)
                if not (held := [action for action in asked if action.is_held_change]):
                    raise Conflict(
                        "This is not held, or it is a send, which is made from its draft."
                    )
                for action in held:
                    touched.add(mailbox := self.mailboxes.one(user_id, action.inbox_id))
                    if decision == "apply":
                        _release(writer, mailbox, action)
                    else:
                        writer.move(action, State.CANCELLED, undoable=False, error=DISMISSED)
            if requester.claim:
                requester.claim.record(writer.connection, result_json)
        for mailbox in touched:
            mailbox.reload_troubles()
            mailbox.wake_jobs("drain")


def _release(writer: Writer, mailbox: Mailbox, action: Action) -> None:
    if action.kind != Kind.LABELS:
        # The lane looks for the result of an attempt that had begun before it makes another.
        state = State.STARTED if action.started_at else State.QUEUED
        writer.move(action, state, error=None, error_status=None)
        return
    writer.move(action, State.SCHEDULED, error=None, error_status=None)
    if action.verb not in REMINDERS:
        # It is the user's latest choice, so it goes last, and its time to be undone starts here.
        writer.requeue(action, created_at=mailbox.clock())
        show(writer, mailbox, action)
