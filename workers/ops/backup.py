"""One file with all that a service holds: the state database and every inbox's files."""

import logging
import shutil
import tarfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from urllib.parse import unquote

from sqlalchemy import Engine, insert, select
from sqlalchemy.exc import DatabaseError

from index.errors import Conflict, Invalid, NewerFormat, Refusal, Unavailable, Unreadable
from index.state.database import open_database, sqlite_url
from index.state.dump import copy_state
from index.state.inbox_files import inbox_files
from index.state.inboxes import Inbox, Inboxes
from index.state.users import users
from index.store import snapshot
from workers.cluster.inbox_files import TRANSFER_SECONDS
from workers.cluster.lease import home_id
from workers.imports.importer import UNFINISHED
from workers.node import Node, open_state
from workers.options import NodeOptions
from workers.outbox.held import hold_waiting

log = logging.getLogger(__name__)

FORMAT = 1
FLAW_HEADER = "x-mailpane-flaw"
_FORMAT_NAME = "mailpane-backup"
_STATE = "state.db"


def back_up(
    node: Node,
    stream: IO[bytes],
    home_files: Sequence[str],
    warn: Callable[[str], None] = log.warning,
) -> int:
    """Returns the number of inboxes. `warn` is told of each that is not saved whole."""
    scratch = node.options.home / "scratch"
    scratch.mkdir(exist_ok=True)
    with (
        TemporaryDirectory(dir=scratch) as work,
        tarfile.open(fileobj=stream, mode="w|") as archive,
    ):
        Path(work, _FORMAT_NAME).write_text(str(FORMAT))
        archive.add(Path(work, _FORMAT_NAME), _FORMAT_NAME)
        for name in home_files:
            if (node.options.home / name).is_file():
                archive.add((node.options.home / name).resolve(), name)
        saved: set[str] = set()

        def add(inboxes: list[Inbox]) -> None:
            for inbox in (inbox for inbox in inboxes if inbox.id not in saved):
                if _pack_patiently(node, inbox, Path(work, "inbox"), warn):
                    archive.add(Path(work, "inbox"), f"inboxes/{inbox.id}")
                saved.add(inbox.id)

        # Files first: Gmail's history and the outbox can bring them forward, but never back.
        add(node.inboxes.all())
        state = open_database(sqlite_url(Path(work, _STATE)))
        with state.begin() as connection:
            copy_state(node.engine, connection)
        inboxes = Inboxes(state).all()
        state.dispose()
        add(inboxes)
        archive.add(Path(work, _STATE), _STATE)
    return len(inboxes)


def _pack_patiently(node: Node, inbox: Inbox, path: Path, warn: Callable[[str], None]) -> bool:
    """Waits out a move or a failover. False if the inbox has been deleted."""
    deadline = time.monotonic() + 2 * node.options.lease_seconds
    while True:
        try:
            with path.open("wb") as file:
                if flaw := _pack(node, inbox, file):
                    warn(f"Inbox {inbox.id} of {inbox.user_id} is not saved whole. {flaw}")
            return True
        except Refusal as refusal:
            if not node.inboxes.among([inbox.id]):
                return False
            if time.monotonic() > deadline:
                raise Unavailable(f"Inbox {inbox.id} could not be backed up. {refusal}") from None
            time.sleep(0.5)


def _pack(node: Node, inbox: Inbox, file: IO[bytes]) -> str:
    if node.cluster and (owner := node.cluster.owner(inbox.user_id)):
        path = f"/inboxes/{inbox.id}"
        with node.cluster.peers.ask(owner, "GET", path, seconds=TRANSFER_SECONDS) as response:
            file.writelines(response.iter_content(1 << 20))
            return unquote(response.headers.get(FLAW_HEADER, ""))
    return pack_inbox(node, inbox.id, file)


def pack_inbox(node: Node, inbox_id: str, file: IO[bytes]) -> str:
    """Says what is wrong with the copy, if anything."""
    mailbox = node.mailboxes.get(inbox_id)
    if mailbox is None:
        raise Unavailable(f"Inbox {inbox_id} was moved or deleted during the backup. Try again.")
    try:
        if mailbox.awaits:
            # So that lists say after a restore that mail is missing.
            with mailbox.index.changing() as change:
                change.meta[UNFINISHED] = "yes"
        snapshot.pack_open(mailbox.index, file, node.options.home / "scratch")
    except (Unreadable, NewerFormat) as error:
        snapshot.pack(mailbox.index.folder.path, file)
        return f"Its files are copied as they are: {error}"
    return f"Its imported mail waits for {mailbox.awaits}." if mailbox.awaits else ""


def restore(options: NodeOptions, path: Path, home_files: Sequence[str]) -> int:
    """Into a data folder and a database that hold nothing. Returns the number of inboxes."""
    engine, home = open_state(options), options.home
    (home / "scratch").mkdir(exist_ok=True)
    try:
        with engine.connect() as connection:
            if connection.scalar(select(users.c.id).limit(1)) is not None:
                raise Conflict(
                    "This installation has users already. Restore into a new MAILPANE_HOME and, "
                    "if MAILPANE_DATABASE_URL is set, an empty database."
                )
        with TemporaryDirectory(dir=home / "scratch") as folder:
            work = Path(folder)
            saved = _unpack(path, work, home_files)
            inboxes = Inboxes(saved).all()
            for name in (*home_files, *(f"inboxes/{inbox.id}" for inbox in inboxes)):
                if (work / name).exists():
                    (home / name).parent.mkdir(mode=0o700, exist_ok=True)
                    shutil.rmtree(home / name, ignore_errors=True)
                    (work / name).replace(home / name)
            # Last, so that a restore that is cut short can be run again.
            with engine.begin() as connection:
                copy_state(saved, connection)
                if inboxes and engine.dialect.name == "postgresql":
                    # A node that gets a user first must know that the files are here.
                    here = insert(inbox_files).values(home=home_id(home))
                    connection.execute(here, [{"inbox_id": inbox.id} for inbox in inboxes])
                hold_waiting(connection)
            saved.dispose()
    finally:
        engine.dispose()
    return len(inboxes)


def hold(options: NodeOptions) -> int:
    """For a database that was restored by other means. Returns the number of actions held."""
    engine = open_state(options)
    try:
        with engine.begin() as connection:
            return hold_waiting(connection)
    finally:
        engine.dispose()


def _unpack(path: Path, work: Path, home_files: Sequence[str]) -> Engine:
    damaged = Invalid(f"{path} is not a Mailpane backup, or is cut short. Nothing was restored.")
    try:
        with tarfile.open(path, "r|*") as archive:
            for number, member in enumerate(archive):
                content = archive.extractfile(member) if member.isfile() else None
                folder, _, inbox_id = member.name.partition("/")
                if content is None or (member.name == _FORMAT_NAME) != (number == 0):
                    raise damaged
                if number == 0 and (found := int(content.read(10))) > FORMAT:
                    raise NewerFormat("This backup", found, FORMAT)
                if folder == "inboxes" and inbox_id.isalnum():
                    snapshot.unpack(content, work / "inboxes" / inbox_id, work)
                elif member.name in (_STATE, *home_files):
                    with (work / member.name).open("wb") as file:
                        (work / member.name).chmod(0o600)
                        shutil.copyfileobj(content, file)
        if not (work / _STATE).exists():
            raise damaged
        return open_database(sqlite_url(work / _STATE))
    except (tarfile.TarError, ValueError, DatabaseError):
        raise damaged from None
