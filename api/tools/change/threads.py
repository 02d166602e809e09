"""Changing the labels of a whole thread. Mail that arrives in it later is not touched."""

from typing import TypeVar

from api.tool import Access, Caller, tool
from api.tools.common.fields import Snake, ThreadRef
from workers.outbox.label_changes import LabelChange
from workers.outbox.triage import Triage


class Undoable(Snake):
    undo_id: str | None


class MarkedRead(Undoable):
    marked_read: bool = True


class Archived(Undoable):
    archived: bool = True


class MarkedDone(Undoable):
    marked_done: bool = True
    label_id: str | None


class UnmarkedDone(Undoable):
    unmarked_done: bool = True


Result = TypeVar("Result", bound=Undoable)


@tool(Access.WRITE)
def gmail_mark_thread_read(caller: Caller, request: ThreadRef, triage: Triage) -> MarkedRead:
    """Mark a thread read."""
    change, _ = triage.thread(caller, "read", request.inbox, request.thread_id)
    return _committed(change, MarkedRead(undo_id=change.undo_id))


@tool(Access.WRITE, destructive=True)
def gmail_archive_thread(caller: Caller, request: ThreadRef, triage: Triage) -> Archived:
    """Take a thread out of the inbox. undo_view_action puts it back."""
    change, _ = triage.thread(caller, "archive", request.inbox, request.thread_id)
    return _committed(change, Archived(undo_id=change.undo_id))


@tool(Access.WRITE)
def gmail_mark_thread_done(caller: Caller, request: ThreadRef, triage: Triage) -> MarkedDone:
    """Hide a thread from the brief and ranking until it has new mail. It stays in the inbox."""
    change, label_id = triage.thread(caller, "done", request.inbox, request.thread_id)
    return _committed(change, MarkedDone(undo_id=change.undo_id, label_id=label_id))


@tool(Access.WRITE)
def gmail_unmark_thread_done(caller: Caller, request: ThreadRef, triage: Triage) -> UnmarkedDone:
    """Bring a done thread back into the ranking."""
    change, _ = triage.thread(caller, "not done", request.inbox, request.thread_id)
    return _committed(change, UnmarkedDone(undo_id=change.undo_id))


def _committed(change: LabelChange, result: Result) -> Result:
    change.commit(result.model_dump_json())
    return result
