"""The outbox: every change to mail, from its acceptance until it can no longer be undone."""

import secrets
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct, field
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import OperationalError

from index.clock import DAY
from index.errors import Refusal, Unavailable
from index.labels import Delta
from index.sort_key import key_at
from index.state import draft_records, guards
from index.state.database import fields_of, metadata
from index.state.inboxes import inbox_column
from index.state.users import owner_column

UNDO_FOR = 7 * DAY
KEPT_FOR = 30 * DAY
AUTOSAVE = "autosave draft"
"""The verb of an edit that a person makes by typing. It is undone only by its id."""
WAKE = "wake"
"""The verb of the action that ends a snooze."""
FOLLOW_UP = "follow_up"
REMINDERS = (WAKE, FOLLOW_UP)
"""Label changes that wait for their time, and then bring mail back to the inbox."""


class Kind(StrEnum):
    LABELS = "labels"
    CREATE_DRAFT = "create_draft"
    UPDATE_DRAFT = "update_draft"
    DISCARD_DRAFT = "discard_draft"
    SEND = "send"
    FILE_SENT = "file_sent"


class State(StrEnum):
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    STARTED = "started"
    """Committed before the call to Gmail, so after a crash the call may have been made."""
    WRITTEN = "written"
    """Gmail has the label change, and the mirror may not show it yet."""
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"
    """A send whose answer was lost."""
    HELD = "held"
    """A send that was not made, or a change that waits for the user after a restore."""
    AWAITING = "awaiting_approval"
    """A send that only the user can release. No worker looks at it."""
    REJECTED = "rejected"


UNDER_WAY = (State.QUEUED, State.STARTED, State.WRITTEN)
OPEN = (*UNDER_WAY, State.SCHEDULED, State.UNKNOWN)
NOT_BEGUN = (State.QUEUED, State.SCHEDULED, State.AWAITING)
NOT_MADE = (State.FAILED, State.CANCELLED, State.HELD, State.REJECTED)


class Detail(Struct, omit_defaults=True):
    """What only some kinds of action have. Stored as JSON."""

    deltas: list[Delta] = []
    """The label changes that were asked for."""
    effect: list[Delta] = []
    """The labels that really changed, noted before the write. Undo inverts these."""
    before: list[Delta] = []
    """Until it begins, the labels that its messages had when accepted, each set as `add`."""
    guarded: bool = False
    """Leave alone any message that was changed since, as an undo or the end of a snooze must."""
    thread_id: str | None = None
    message_id: str | None = None
    """The draft's message, and once it is sent, the sent one."""
    revision: str | None = None
    """The only content that may be sent; for an edit, the content that it writes."""
    approved: bool = False
    """The user approved that revision."""
    again: bool = False
    """Send this reply even if the thread has been answered since the draft was made."""
    existing: list[str] = []
    """Drafts or messages that were there before the call, and so are not its result."""
    signs: list[str] = []
    """Hashes by which to know the message in Sent, or an edit's result."""
    fields: list[str] = []
    """The fields of the draft that an edit changes."""
    fingerprints: draft_records.Fingerprints = {}
    """Those fields as the edit left them."""
    replaces: str | None = None
    """Gmail's id of a draft that it would not update, and that the edit is making anew."""
    threads: dict[str, int] = {}
    """Of a reminder: the key of each thread's last message when it was set, by thread id."""
    unsnoozed: dict[str, list[str]] = {}
    """The messages that a move took out of each snooze, by its id. Undo puts them back."""
    follow_up_at: float | None = None
    """Of a send: when to follow up once it has gone. Of a follow-up: the time that it replaced."""
    hint: str = ""
    """What a model can do about the action's `error`. Pages leave it out."""


def new_action_id() -> str:
    return secrets.token_hex(12)


class Action(Struct, kw_only=True):
    """One change to one inbox: a row of the outbox."""

    seq: int = 0
    """The order in which an inbox's actions are carried out."""
    id: str = field(default_factory=new_action_id)
    """The undo id. One request makes an action in each inbox that it touches, all with one id."""
    user_id: str
    inbox_id: str
    kind: Kind
    verb: str
    client: str
    actor: str | None = None
    """The key, app or browser that asked. Unknown for actions from before schema 0010."""
    state: State = State.QUEUED
    created_at: float
    due_at: float | None = None
    started_at: float | None = None
    undone_at: float | None = None
    undoable: bool = False
    changed: int = 0
    draft_id: str | None = None
    detail: Detail = field(default_factory=Detail)
    error: str | None = None
    error_status: int | None = None
    reported: bool = False
    """Its caller was told that it failed, so lists need not warn of it."""

    @property
    def shown_state(self) -> str:
        """Without the steps that only workers tell apart."""
        shown = {State.QUEUED: "pending", State.STARTED: "pending", State.WRITTEN: "done"}
        return shown.get(self.state, self.state.value)

    @property
    def hint(self) -> str:
        is_held_send = self.state == State.HELD and self.kind == Kind.SEND
        return self.detail.hint or ("gmail_send sends it." if is_held_send else "")

    @property
    def explanation(self) -> str:
        """Its error as a model reads it."""
        return f"{self.error} {self.hint}".rstrip() if self.error else ""

    @property
    def message_ids(self) -> list[str]:
        """The messages whose labels it changes."""
        return [id for delta in self.detail.deltas for id in delta.ids]

    @property
    def is_held_change(self) -> bool:
        """It was waiting in a backup that has been restored, and the user must decide on it."""
        return self.state == State.HELD and self.kind != Kind.SEND

    @property
    def can_dismiss(self) -> bool:
        """It was not made, and nothing waits on the user's decision."""
        return self.state in (State.FAILED, State.HELD) and not self.is_held_change

    def can_undo(self, now: float) -> bool:
        if not self.undoable or self.undone_at is not None:
            return False
        if self.kind == Kind.SEND:
            return self.state in NOT_BEGUN
        if self.verb == FOLLOW_UP and self.state in (State.SCHEDULED, State.CANCELLED):
            return self.state == State.SCHEDULED
        return self.state != State.FAILED and now - self.created_at < UNDO_FOR

    def follow_up(self) -> "Action":
        """Of a send that has gone, and that asked for one."""
        at = self.started_at or self.created_at
        threads = {self.detail.thread_id or "": key_at(at)}
        detail = Detail([Delta((self.detail.message_id or "",))], threads=threads)
        return Action(
            **{name: getattr(self, name) for name in ("user_id", "inbox_id", "client", "actor")},
            kind=Kind.LABELS,
            verb=FOLLOW_UP,
            state=State.SCHEDULED,
            created_at=at,
            due_at=self.detail.follow_up_at,
            undoable=True,
            changed=1,
            detail=detail,
        )


actions = Table(
    "actions",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", String, nullable=False),
    owner_column(),
    inbox_column(),
    Column("kind", String, nullable=False),
    Column("verb", String, nullable=False),
    Column("client", String, nullable=False),
    Column("actor", String),
    Column("state", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double),
    Column("started_at", Double),
    Column("undone_at", Double),
    Column("undoable", Boolean, nullable=False),
    Column("changed", Integer, nullable=False),
    Column("draft_id", String),
    Column("detail", Text, nullable=False),
    Column("content", LargeBinary),
    Column("sealed_undo", Text),
    Column("error", Text),
    Column("error_status", Integer),
    Column("reported", Boolean, nullable=False),
)

_INSERT = insert(actions)
_SELECT = select(*(actions.c[name] for name in Action.__struct_fields__))


class Writer:
    """One transaction on the outbox."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.after_commit: list[Callable[[], None]] = []
        """Run before any other writer can act on what this one wrote."""
        self.rescheduled: set[str] = set()
        """The inboxes whose reminders or sends it has changed."""

    def add(self, action: Action, content: bytes | None = None) -> None:
        """Insert at the end of the order, and set `action.seq`."""
        row = _columns(msgspec.structs.asdict(action)) | {"content": content}
        del row["seq"]
        key = self.connection.execute(_INSERT, row).inserted_primary_key
        assert key is not None
        action.seq = key[0]
        self._note(action)

    def _note(self, action: Action) -> None:
        if action.verb in REMINDERS or action.kind == Kind.SEND:
            self.rescheduled.add(action.inbox_id)

    def move(self, action: Action, state: State, **values: Any) -> bool:
        """Change an action's state, unless another thread has changed it since it was read."""
        if "error" in values and action.detail.hint:
            values.setdefault("detail", msgspec.structs.replace(action.detail, hint=""))
        row = _columns({"state": state, **values})
        if state not in OPEN:
            row["content"] = None
        as_read = (actions.c.seq == action.seq, actions.c.state == action.state)
        if not self.connection.execute(update(actions).where(*as_read).values(row)).rowcount:
            return False
        for name, value in {"state": state, **values}.items():
            setattr(action, name, value)
        if state == State.DONE and action.kind in (Kind.SEND, Kind.DISCARD_DRAFT):
            self._forget_edits(action)
            if action.detail.follow_up_at and action.detail.thread_id:
                self.add(action.follow_up())
        self._note(action)
        return True

    def refuse(self, action: Action, state: State, refusal: Refusal) -> bool:
        """As `move`, and record why the action was not made."""
        detail = msgspec.structs.replace(action.detail, hint=refusal.hint)
        why = {"error": refusal.text, "error_status": refusal.status}
        return self.move(action, state, detail=detail, **why)

    def remove(self, action: Action) -> None:
        self.connection.execute(delete(actions).where(actions.c.seq == action.seq))

    def keep_undo(self, action: Action, sealed: str) -> None:
        """Keep what an edit replaces, for as long as it can be undone."""
        statement = update(actions).where(actions.c.seq == action.seq)
        self.connection.execute(statement.values(sealed_undo=sealed))

    def _forget_edits(self, last: Action) -> None:
        """The draft is gone, so its earlier text has nowhere to be restored to."""
        its = (actions.c.inbox_id == last.inbox_id, actions.c.draft_id == last.draft_id)
        edits = update(actions).where(*its, actions.c.kind == Kind.UPDATE_DRAFT, actions.c.undoable)
        done = edits.where(actions.c.state == State.DONE)
        self.connection.execute(done.values(undoable=False, sealed_undo=None))

    def requeue(self, action: Action, **values: Any) -> bool:
        """Put a scheduled action at the end of the order, unless it was cancelled."""
        as_read = (actions.c.seq == action.seq, actions.c.state == State.SCHEDULED)
        # Read again, as an approval changes a send and leaves it scheduled.
        stored = _read(self.connection, *as_read)
        if not self.connection.execute(delete(actions).where(*as_read)).rowcount:
            return False
        for name, value in {"state": State.QUEUED, "detail": stored[0].detail, **values}.items():
            setattr(action, name, value)
        self.add(action)
        return True

    def mark_undone(self, action_id: str, now: float) -> None:
        statement = update(actions).where(actions.c.id == action_id).returning(actions.c.inbox_id)
        self.rescheduled.update(
            self.connection.scalars(statement.values(undone_at=now, sealed_undo=None))
        )

    def reminders(self, inbox_id: str) -> list[Action]:
        """Those that wait for their time."""
        waiting = (actions.c.state == State.SCHEDULED, actions.c.kind == Kind.LABELS)
        return _read(self.connection, actions.c.inbox_id == inbox_id, *waiting)

    def stop_warning_of(self, inbox_id: str, draft_id: str) -> None:
        """The draft's earlier sends that were not made have been dealt with."""
        its = (actions.c.inbox_id == inbox_id, actions.c.draft_id == draft_id)
        unsent = (actions.c.kind == Kind.SEND, actions.c.state.in_([State.HELD, State.FAILED]))
        self.connection.execute(update(actions).where(*its, *unsent).values(reported=True))

    def request(self, user_id: str, action_id: str) -> list[Action]:
        return _read(self.connection, actions.c.user_id == user_id, actions.c.id == action_id)


class Outbox:
    """The `actions` table. One thread of a node writes to it at a time."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # SQLite makes a second writer sleep and poll, which costs more than waiting here.
        self._one_writer = threading.Lock()
        self.reschedules = Counter[str]()
        """By inbox id. It grows whenever what `timed` gives has changed."""

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        committing = False
        try:
            with self._one_writer:
                with self._engine.begin() as connection:
                    writer = Writer(connection)
                    yield writer
                    committing = True
                self.reschedules.update(writer.rescheduled)
                for show in writer.after_commit:
                    show()
        except OperationalError as error:
            if committing and self._engine.dialect.name != "sqlite":
                raise Unavailable(
                    "The database stopped answering, so whether the change was saved is unknown. "
                    "Repeat the call with the same idempotency key: it is not made twice."
                ) from error
            raise Unavailable(
                "The change could not be saved, so it was not accepted. The server's disk may be "
                "full, or its database down."
            ) from error

    def move(self, action: Action, state: State, **values: Any) -> bool:
        with self.writing() as writer:
            return writer.move(action, state, **values)

    def refuse(self, action: Action, state: State, refusal: Refusal) -> bool:
        with self.writing() as writer:
            return writer.refuse(action, state, refusal)

    def in_state(self, inbox_id: str, states: Sequence[State], *kinds: Kind) -> list[Action]:
        of_kind = [actions.c.kind.in_(kinds)] if kinds else []
        return self._find(actions.c.inbox_id == inbox_id, actions.c.state.in_(states), *of_kind)

    def request(self, user_id: str, action_id: str) -> list[Action]:
        return self._find(actions.c.user_id == user_id, actions.c.id == action_id)

    def of_draft(self, user_id: str, draft_id: str, kind: Kind) -> list[Action]:
        mine = actions.c.user_id == user_id
        return self._find(mine, actions.c.kind == kind, actions.c.draft_id == draft_id)

    def timed(self, inbox_id: str) -> list[Action]:
        """Reminders, set or past, and the sends that wait for their time or for the user."""
        reminders = actions.c.verb.in_(REMINDERS) & actions.c.state.not_in(NOT_MADE)
        sends = (actions.c.kind == Kind.SEND) & actions.c.state.in_(
            [State.SCHEDULED, State.AWAITING]
        )
        live = (actions.c.inbox_id == inbox_id, actions.c.undone_at.is_(None))
        return self._find(*live, reminders | sends)

    def held_changes(self, inbox_id: str) -> list[Action]:
        return [one for one in self.in_state(inbox_id, [State.HELD]) if one.is_held_change]

    def troubles(self, inbox_id: str) -> list[Action]:
        """Actions that went wrong, or may have, with nobody waiting to be told."""
        states = actions.c.state.in_([State.FAILED, State.HELD, State.UNKNOWN, State.AWAITING])
        untold = ~actions.c.reported | (actions.c.state == State.UNKNOWN)
        return self._find(actions.c.inbox_id == inbox_id, states, untold)

    def latest_undoable(self, user_id: str, actor: str, now: float) -> str | None:
        """Of the actions that this key, app or browser asked for."""
        edited = (
            (actions.c.kind == Kind.UPDATE_DRAFT)
            & (actions.c.verb != AUTOSAVE)
            & (actions.c.state != State.CANCELLED)
        )
        changed = (
            ((actions.c.kind == Kind.LABELS) | edited)
            & (actions.c.changed > 0)
            & actions.c.state.not_in([State.FAILED, State.HELD])
            & (actions.c.created_at > now - UNDO_FOR)
        )
        not_begun = actions.c.state.in_(NOT_BEGUN)
        latest = (
            select(actions.c.id)
            .where(actions.c.user_id == user_id, actions.c.undoable, actions.c.undone_at.is_(None))
            .where(actions.c.actor == actor)
            .where(changed | ((actions.c.kind == Kind.SEND) & not_begun))
            .order_by(actions.c.seq.desc())
        )
        with self._engine.connect() as connection:
            undo_id: str | None = connection.scalar(latest.limit(1))
        return undo_id

    def recent(self, user_id: str, offset: int, limit: int) -> tuple[list[Action], int]:
        """A page of a user's actions, newest first, and how many there are."""
        mine = actions.c.user_id == user_id
        page = _SELECT.where(mine).order_by(actions.c.seq.desc()).offset(offset).limit(limit)
        with self._engine.connect() as connection:
            total = connection.scalar(select(func.count()).where(mine)) or 0
            return [_action(row) for row in connection.execute(page).mappings()], total

    def all_of(self, inbox_id: str) -> Iterator[Action]:
        """Oldest first. A few are read at a time, as one can name thousands of messages."""
        after = 0
        while True:
            later = _SELECT.where(actions.c.inbox_id == inbox_id, actions.c.seq > after)
            with self._engine.connect() as connection:
                rows = connection.execute(later.order_by(actions.c.seq).limit(50)).mappings().all()
            if not rows:
                return
            yield from map(_action, rows)
            after = rows[-1]["seq"]

    def guards_of(self, user_id: str) -> guards.Guards:
        with self._engine.connect() as connection:
            return guards.read(connection, user_id)

    def content(self, action: Action) -> bytes:
        with self._engine.connect() as connection:
            this = actions.c.seq == action.seq
            return connection.scalar(select(actions.c.content).where(this)) or b""

    def content_size(self, action: Action) -> int:
        with self._engine.connect() as connection:
            size = select(func.length(actions.c.content)).where(actions.c.seq == action.seq)
            return connection.scalar(size) or 0

    def sealed_undo(self, action: Action) -> str:
        with self._engine.connect() as connection:
            this = actions.c.seq == action.seq
            return connection.scalar(select(actions.c.sealed_undo).where(this)) or ""

    def last_read(self, inbox_id: str, draft_id: str, actor: str) -> draft_records.Fingerprints:
        with self._engine.connect() as connection:
            return draft_records.last_read(connection, inbox_id, draft_id, actor)

    def replaced_drafts(self, inbox_id: str) -> dict[str, str]:
        with self._engine.connect() as connection:
            return draft_records.replacements(connection, inbox_id)

    def purge(self, now: float) -> None:
        times = (actions.c.started_at, actions.c.due_at, actions.c.created_at)
        old = func.coalesce(*times) < now - KEPT_FOR
        waiting = actions.c.state.in_([*UNDER_WAY, State.SCHEDULED]) | (
            (actions.c.state == State.HELD) & (actions.c.kind != Kind.SEND)
        )
        with self.writing() as writer:
            # A snooze stays as long as its wake, so that it can be undone until then.
            scheduled = select(actions.c.id).where(actions.c.state == State.SCHEDULED)
            is_needed = waiting | actions.c.id.in_(scheduled.scalar_subquery().correlate(None))
            writer.connection.execute(delete(actions).where(old, ~is_needed))
            expired = (actions.c.created_at < now - UNDO_FOR, actions.c.sealed_undo.is_not(None))
            writer.connection.execute(update(actions).where(*expired).values(sealed_undo=None))
            draft_records.purge(writer.connection, now)

    def _find(self, *tests: ColumnElement[bool]) -> list[Action]:
        with self._engine.connect() as connection:
            return _read(connection, *tests)


def _read(connection: Connection, *tests: ColumnElement[bool]) -> list[Action]:
    rows = connection.execute(_SELECT.where(*tests).order_by(actions.c.seq))
    return [_action(row) for row in rows.mappings()]


def _action(row: Any) -> Action:
    return msgspec.convert(fields_of(row) | {"detail": msgspec.json.decode(row["detail"])}, Action)


def _columns(values: dict[str, Any]) -> dict[str, Any]:
    if "detail" in values:
        values["detail"] = msgspec.json.encode(values["detail"]).decode()
    return values
