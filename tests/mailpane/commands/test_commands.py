import json
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from mailpane.simulator import dovecot
from tests.mailpane.commands.shell import ROOT, fetch, finish, read_demo, until, write_mbox


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mailpane", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "import" in done.stdout
    assert not re.findall(r"\| +(fastapi|pydantic|sqlalchemy|duckdb|mcp)$", done.stderr, re.M)


def test_imported_mail_is_shown_to_its_user_only_from_a_private_folder(shell):
    write_mbox(shell.folder / "old mail.mbox", "Budget [/bold]", "Lunch")
    report = shell.run("import", "old mail.mbox", "--name", "Old", "--address", "me@example.com")
    assert report.startswith("Old <me@example.com>: 2 messages added")
    table = shell.run("inbox", "--inbox", "old", "--filter", "reply", "--sort", "score")
    assert "Ada Byron" in table
    assert "Budget [/bold]" in table
    shell.run("user", "add", "Zoë")
    assert shell.call("list_inboxes", {}, "--user", "Zoë")["inboxes"] == []
    assert stat.S_IMODE(shell.home.stat().st_mode) == 0o700
    assert stat.S_IMODE((shell.home / "secret.key").stat().st_mode) == 0o600


def test_commands_work_through_a_server_which_stops_cleanly(shell):
    server = shell.serve()
    assert stat.S_IMODE((shell.home / "owner.json").stat().st_mode) == 0o600
    write_mbox(shell.folder / "a.mbox", "Hello")
    assert json.loads(shell.run("import", "a.mbox", "--json"))["added"] == 1
    [key] = shell.run("key", "create", "--read-only", "--name", "script").splitlines()

    def list_inboxes():
        url = f"{server.url}/api/v1/services/list_inboxes?code=private"
        return fetch("POST", url, headers={"X-API-KEY": key})

    assert list_inboxes().json()["inboxes"][0]["messages"] == 1
    assert re.search(f"{key[:12]} +script +services:read", shell.run("key", "list"))
    shell.run("key", "revoke", key)
    assert list_inboxes().status_code == 401
    assert server.url in shell.fail("serve", "--port", 0)

    server.terminate()
    assert server.wait() == 0
    log = server.log.read_text()
    assert "/api/v1/services/list_inboxes" in log
    assert not re.search(f"private|Traceback|{key}", log)
    assert shell.owner() == {}


def test_a_failure_is_one_clear_line(shell):
    shell.serve()
    (shell.folder / "notes.txt").write_text("Not mail at all.\n")
    assert "notes.txt" in shell.fail("import", "notes.txt")
    assert "absent.mbox" in shell.fail("import", "absent.mbox")
    assert "newsletters" in shell.fail("inbox", "--filter", "urgent")
    assert "show_inbox" in shell.fail("call", "show_inbx")
    assert "not valid JSON" in shell.fail("call", "show_inbox", "{filter: all}")
    assert "GOOGLE_CLIENT" in shell.fail("connect", "--no-browser")
    assert "key list" in shell.fail("key", "revoke", "7")


def test_a_wrong_setting_is_one_clear_line(shell):
    shell.env["MAILPANE_POLL_SECONDS"] = "soon"
    assert "MAILPANE_POLL_SECONDS" in shell.fail("inbox")
    del shell.env["MAILPANE_POLL_SECONDS"]
    (shell.folder / ".env").write_text("MAILPANE_BACKFILL_DAYS=1", "utf-16")
    assert "UTF-8" in shell.fail("config", "show")


def test_a_command_through_a_server_loads_no_settings(shell):
    shell.serve()
    shell.env["PYTHONPROFILEIMPORTTIME"] = "1"
    inbox = shell.start("inbox")
    assert "No mail here." in finish(inbox)
    loaded = re.findall(r"\| +([\w.]+)$", inbox.log.read_text(), re.M)
    assert "mailpane.client" in loaded
    assert not {"pydantic_settings", "fastapi", "sqlalchemy"}.intersection(loaded)


def test_a_busy_port_is_named(shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in shell.fail("serve", "--port", port)


def test_several_commands_run_at_once_after_a_server_was_killed(shell):
    server = shell.serve()
    server.kill()
    server.wait()
    commands = [shell.start("key", "create") for _ in range(2)]
    commands += [shell.start("call", "update_triage_profile", '{"waitingDays": 5}') for _ in "ab"]
    first, second, *profiles = map(finish, commands)
    assert first != second
    assert [json.loads(profile)["waitingDays"] for profile in profiles] == [5, 5]


@pytest.mark.parametrize("with_server", [False, True])
def test_connect_links_an_account_whose_mail_then_shows(shell, gmail, with_server):
    server = with_server and shell.serve()
    connect = shell.start("connect", "--no-browser")
    page = fetch("GET", connect.stdout.readline().strip())
    code = re.search(r'name="code" value="(.*?)"', page.text)[1]
    assert fetch("POST", page.url, data={"code": code}).ok
    assert finish(connect) == "Linked me@example.com.\n"
    until(lambda: shell.call("show_inbox", {"filter": "all"})["total"] == 6)
    if server:
        assert "/api/v1/google/callback HTTP" in server.log.read_text()


def test_the_demo_syncs_and_gets_new_mail_whatever_the_users_settings(shell):
    shell.env |= {"MAILPANE_DATABASE_URL": "not a URL", "MAILPANE_GOOGLE_CLIENT_FILE": "absent"}
    demo = shell.start("demo", "--port", 0)
    text, call = read_demo(demo)
    settings = json.loads(re.search(r'\{"mcpServers.*', text)[0])
    assert settings["mcpServers"]["mailpane"]["url"].endswith("/mcp")
    assert len(re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d", text)) == 15
    newest = call("show_inbox", filter="all")["rows"][0]
    # Under a watch the next poll is minutes away, so only a push can bring this.
    until(lambda: call("show_inbox", filter="all")["rows"][0]["date"] > newest["date"], 60)
    demo.terminate()
    assert demo.wait() == 0
    assert not Path(re.search(r"MAILPANE_HOME=(\S+)", text)[1]).exists()
    assert not shell.home.exists()


@pytest.mark.skipif(not dovecot.program(), reason="missing program: dovecot")
def test_the_demo_serves_its_mail_from_dovecot(shell):
    mbox = write_mbox(shell.folder / "a.mbox", "Budget", "Lunch")
    demo = shell.start("demo", "--port", 0, "--imap", "--mbox", mbox, "--address", "me@example.com")
    text, call = read_demo(demo)
    assert "Budget" in text
    assert call("list_inboxes")["inboxes"][0]["source"] == "imap"
    demo.terminate()
    assert demo.wait() == 0


def test_the_demo_serves_an_mbox(shell):
    mbox = write_mbox(shell.folder / "a.mbox", "Budget", "Lunch")
    demo = shell.start("demo", "--port", 0, "--mbox", mbox, "--address", "me@example.com")
    text, call = read_demo(demo)
    assert "Budget" in text
    assert call("list_inboxes")["inboxes"][0]["source"] == "gmail"
