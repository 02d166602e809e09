"""Changing the labels of a whole thread. Mail that arrives in it later is not touched."""

from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from api.tool import Access, Caller, tool
from api.tools.common.fields import Snake
from api.tools.read.threads import ThreadRef
from index.labels import DONE, INBOX, UNREAD
from index.state import curations
from ingest.gmail.errors import GmailError
from workers.mail.lookup import Thread, find_thread
from workers.outbox.label_changes import LabelChange
from workers.outbox.labels import ensure_done_label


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
def gmail_mark_thread_read(caller: Caller, request: ThreadRef) -> MarkedRead:
    """Mark a thread read."""
    return _change(caller, _thread(caller, request), "read", MarkedRead, remove={UNREAD})


@tool(Access.WRITE, destructive=True)
def gmail_archive_thread(caller: Caller, request: ThreadRef) -> Archived:
    """Take a thread out of the inbox. undo_view_action puts it back."""
    thread = _thread(caller, request)
    return _change(caller, thread, "archive", Archived, remove={INBOX}, dismiss=request.thread_id)


@tool(Access.WRITE)
def gmail_mark_thread_done(caller: Caller, request: ThreadRef) -> MarkedDone:
    """Hide a thread from the ranking until new mail arrives in it. It stays in the inbox."""
    thread, label_id = _thread(caller, request), None
    # If Gmail cannot make the label now, the worker makes it later.
    with suppress(GmailError):
        label_id = ensure_done_label(thread.mailbox, create=True)
    result = partial(MarkedDone, label_id=label_id)
    return _change(
        caller, thread, "done", result, add={label_id or DONE}, dismiss=request.thread_id
    )


@tool(Access.WRITE)
def gmail_unmark_thread_done(caller: Caller, request: ThreadRef) -> UnmarkedDone:
    """Bring a done thread back into the ranking."""
    thread = _thread(caller, request)
    labels = {DONE, ensure_done_label(thread.mailbox, create=False) or DONE}
    return _change(caller, thread, "not done", UnmarkedDone, remove=labels)


def _thread(caller: Caller, request: ThreadRef) -> Thread:
    return find_thread(caller.node.mailboxes.of(caller.user_id, request.inbox), request.thread_id)


def _change(
    caller: Caller,
    thread: Thread,
    verb: str,
    result_with: Callable[..., Result],
    *,
    add: Set[str] = frozenset(),
    remove: Set[str] = frozenset(),
    dismiss: str | None = None,
) -> Result:
    mailbox, cards, unfetched = thread
    change = LabelChange(caller, verb)
    ids = [card.id for card in cards]
    change.add(mailbox, ids, frozenset(add), frozenset(remove), unfetched=unfetched)
    result = result_with(undo_id=change.undo_id)

    def note_in_ledger(connection: Connection) -> None:
        if dismiss:
            now = caller.node.clock()
            curations.advance(connection, mailbox.id, dismiss, state="dismissed", updated_at=now)

    change.commit(result.model_dump_json(), note_in_ledger)
    return result
