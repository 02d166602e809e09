"""Inbox files of an older format, met by a version that has two more steps for each file."""

import io
import sqlite3
from contextlib import closing

import duckdb
import pytest

from index import snapshot
from index.store import formats
from tests.pane import ME, mail
from workers.imports.importer import Importer


def add_notes(db):
    db.execute("CREATE TABLE notes (text VARCHAR)")


def write_note(db):
    db.execute("INSERT INTO notes VALUES ('once')")


class Crash(BaseException):
    pass


def write_note_and_crash(db):
    write_note(db)
    raise Crash


@pytest.fixture
def folder(pane, tmp_path):
    (tmp_path / "kept.eml").write_bytes(mail("Kept"))
    user = pane.node.stores.users.ensure("me")
    inbox_id = (
        pane.node.services[Importer].run(user, [tmp_path / "kept.eml"], "Saved", [ME]).inbox_id
    )
    close(pane)
    return pane.home / "inboxes" / inbox_id


@pytest.fixture
def release(monkeypatch):
    def install(sqlite=(add_notes, write_note), duckdb=(add_notes, write_note)):
        monkeypatch.setattr(formats, "SQLITE_STEPS", [*known[0], *sqlite])
        monkeypatch.setattr(formats, "DUCKDB_STEPS", [*known[1], *duckdb])

    known = formats.SQLITE_STEPS, formats.DUCKDB_STEPS
    return install


BEFORE = {"sqlite": formats.sqlite_format(), "duckdb": formats.duckdb_format()}


def index_of(pane):
    return pane.node.mailboxes.one("me", None).index


def close(pane):
    index_of(pane).close_if_idle(0)


def on_disk(folder, kind):
    """The steps that a file has taken, and its notes."""
    if kind == "sqlite":
        db, number = sqlite3.connect(folder / "mail.sqlite"), "PRAGMA user_version"
    else:
        db = duckdb.connect(folder / "index.duckdb")
        number = "SELECT value FROM meta WHERE name = 'format'"
    with closing(db):
        steps = int(db.execute(number).fetchone()[0]) - BEFORE[kind]
        return steps, db.execute("SELECT text FROM notes").fetchall() if steps else None


def assert_upgraded(pane, folder):
    assert pane.subjects() == ["Kept"]
    close(pane)
    assert on_disk(folder, "sqlite") == on_disk(folder, "duckdb") == (2, [("once",)])


def test_each_step_runs_once_and_in_order(pane, folder, release):
    release()
    assert_upgraded(pane, folder)
    pane.restart()
    assert_upgraded(pane, folder)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_step_that_is_cut_short_leaves_no_trace_and_runs_again(pane, folder, release, kind):
    release(**{kind: (add_notes, write_note_and_crash)})
    with pytest.raises(Crash), index_of(pane).files.opened():
        pass
    assert on_disk(folder, kind) == (1, [])
    release()
    assert_upgraded(pane, folder)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_step_that_fails_is_reported_and_does_not_advise_deleting(pane, folder, release, kind):
    release(**{kind: (write_note,)})
    message = pane.refusal(503, "show_inbox")
    assert "could not be upgraded" in message and "delete" not in message
    assert on_disk(folder, kind) == (0, None)


def test_a_rebuilt_file_takes_the_same_steps(pane, folder, release):
    release()
    (folder / "index.duckdb").unlink()
    assert_upgraded(pane, folder)


def test_files_from_an_older_snapshot_or_backup_are_upgraded(pane, folder, release, tmp_path):
    archive = io.BytesIO()
    snapshot.pack_open(index_of(pane), archive, tmp_path / "scratch")
    release()
    assert_upgraded(pane, folder)
    snapshot.unpack(io.BytesIO(archive.getvalue()), folder, tmp_path / "scratch")
    assert on_disk(folder, "sqlite") == (0, None)
    pane.restart()
    assert_upgraded(pane, folder)


@pytest.mark.parametrize(("newer", "older"), [("sqlite", "duckdb"), ("duckdb", "sqlite")])
def test_neither_file_is_upgraded_if_one_is_too_new(pane, folder, release, newer, older):
    release(**{older: ()})
    assert pane.subjects() == ["Kept"]
    close(pane)
    release(**{newer: ()})
    pane.restart()
    assert "newer Mailpane" in pane.refusal(503, "show_inbox")
    assert (on_disk(folder, newer), on_disk(folder, older)) == ((2, [("once",)]), (0, None))
