"""Restoring a backup, while no node runs on the data folder."""

import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine, insert, select
from sqlalchemy.exc import DatabaseError

from index import snapshot
from index.errors import Conflict, Invalid, NewerFormat
from index.state.database import open_database, sqlite_url
from index.state.dump import copy_state
from index.state.inbox_files import inbox_files
from index.state.inboxes import Inboxes
from index.state.users import users
from workers.cluster.lease import home_id
from workers.ops.backup import FORMAT, FORMAT_FILE, STATE_FILE
from workers.options import NodeOptions, open_state
from workers.outbox.held import hold_waiting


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
                if content is None or (member.name == FORMAT_FILE) != (number == 0):
                    raise damaged
                if number == 0 and (found := int(content.read(10))) > FORMAT:
                    raise NewerFormat("This backup", found, FORMAT)
                if folder == "inboxes" and inbox_id.isalnum():
                    snapshot.unpack(content, work / "inboxes" / inbox_id, work)
                elif member.name in (STATE_FILE, *home_files):
                    with (work / member.name).open("wb") as file:
                        (work / member.name).chmod(0o600)
                        shutil.copyfileobj(content, file)
        if not (work / STATE_FILE).exists():
            raise damaged
        return open_database(sqlite_url(work / STATE_FILE))
    except (tarfile.TarError, ValueError, DatabaseError):
        raise damaged from None
