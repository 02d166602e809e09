"""Restoring a backup, while no node runs on the data folder."""

import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine, insert, select
from sqlalchemy.exc import DatabaseError

from index import checked_tar, snapshot
from index.errors import Conflict, Invalid
from index.state.database import open_database, sqlite_url
from index.state.dump import copy_state
from index.state.inbox_files import inbox_files
from index.state.inboxes import Inboxes
from index.state.users import users
from workers.cluster.lease import home_id
from workers.ops.backup import FORMAT_FILE, STATE_FILE
from workers.options import NodeOptions, open_state
from workers.outbox.held import hold_waiting


def restore(options: NodeOptions, path: Path, home_files: Sequence[str]) -> int:
    """Into a data folder and a database that hold nothing. Returns the number of inboxes."""
    engine, home = open_state(options), options.home
    shutil.rmtree(home / "scratch", ignore_errors=True)  # What a killed restore left.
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
    def place(name: str) -> Path | None:
        folder, _, inbox_id = name.partition("/")
        if folder == "inboxes" and inbox_id.isalnum():
            return work / f"{inbox_id}.tar"
        return work / name if name in (STATE_FILE, *home_files) else None

    try:
        with path.open("rb") as file:
            if (
                not checked_tar.extract(file, FORMAT_FILE, place)
                or not (work / STATE_FILE).exists()
            ):
                raise checked_tar.Mismatch
        for packed in list(work.glob("*.tar")):
            with packed.open("rb") as file:
                snapshot.unpack(file, work / "inboxes" / packed.stem, work)
            packed.unlink()
        return open_database(sqlite_url(work / STATE_FILE))
    except (tarfile.TarError, DatabaseError):
        what = "is not a Mailpane backup, or is damaged or cut short"
        raise Invalid(f"{path} {what}. Nothing was restored.") from None
