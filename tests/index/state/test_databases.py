"""What is kept in the state database, on SQLite and on PostgreSQL."""

import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from index.errors import NewerFormat
from index.state.database import metadata, open_database, sqlite_url
from tests.pane import Pane, mail


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return str(sqlite_url(tmp_path / "state.db"))
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def pane(google, tmp_path, url):
    pane = Pane(google, tmp_path / "home", database_url=url)
    yield pane
    pane.close()


def test_the_migrations_make_the_tables_that_the_code_uses(pane):
    with pane.node.stores.engine.connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), metadata)
    assert [one for one in differences if one[0] != "remove_index"] == []


def test_a_newer_schema_is_refused(url):
    engine = open_database(url)
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    engine.dispose()
    with pytest.raises(NewerFormat, match="Upgrade Mailpane"):
        open_database(url)


def test_nodes_that_start_together_migrate_once(postgres):
    url = postgres.new_database()
    code = f"from index.state.database import open_database; open_database({url!r})"
    starts = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [start.wait() for start in starts] == [0, 0, 0]
    engine = open_database(url)
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM cluster")) == 1
    engine.dispose()


def test_changes_undo_profiles_verdicts_and_sends_outlive_a_restart(pane, box):
    id = box.deliver(mail("Lunch"))
    pane.settle()
    pane.call("update_triage_profile", vips=["@example.org"], timeZone="Asia/Tokyo")
    pane.call("inbox_save_curation", judgments=[{"thread_id": id, "bucket": "fyi", "summary": "é"}])
    archived = pane.call("gmail_archive_thread", thread_id=id, idempotency_key="one")
    draft = pane.call("gmail_reply_to_thread", thread_id=id, body="Yes")
    sent = pane.call("gmail_send", draft_id=draft["draft_id"])

    pane.restart()

    assert pane.call("gmail_archive_thread", thread_id=id, idempotency_key="one") == archived
    assert pane.call("gmail_send", draft_id=draft["draft_id"]) == sent
    assert pane.call("get_triage_profile")["timeZone"] == "Asia/Tokyo"
    assert pane.call("inbox_get_curation")["records"][0]["summary"] == "é"
    pane.settle()
    assert pane.call("undo_view_action")["changed"] == 1
    pane.settle()
    assert (box.labels(id), len(box.sent)) == ({"INBOX", "UNREAD"}, 1)
    assert pane.call("get_triage_activity")["total"] == 4
    assert pane.call("gmail_disconnect") == {"revoked": True}
    assert pane.call("get_triage_activity")["total"] == 0


def test_text_that_a_database_cannot_hold_is_no_server_error(pane, box):
    judgments = [{"thread_id": "a\0b", "bucket": "fyi"}]
    assert pane.post("inbox_save_curation", judgments=judgments).status_code in (200, 422)
    assert pane.post("undo_view_action", undoId="a\0b").status_code in (404, 422)
