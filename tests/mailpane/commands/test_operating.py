import json

import duckdb
import psutil
import pytest

from tests.mailpane.commands.shell import fetch, until, write_mbox


def test_config_sets_anything_and_mends_a_file_that_stops_all_else(shell):
    shell.home.mkdir()
    (shell.home / "config.toml").write_text("poll_seconds = -1\n")
    assert "restart" in shell.run("config", "set", "poll_seconds", "2")
    assert "greater than" in shell.fail("config", "set", "poll_seconds", "-5")
    shell.run("config", "set", "MAILPANE_ADMINS", "Ana@example.com, bo@example.com")
    shell.run("config", "set", "webhook_allow_private", "Yes")
    process = shell.start("config", "set", "secret_key", "-")
    assert "hunter2" not in process.communicate("hunter2" * 3 + "\n")[0]

    shown = shell.run("config", "show")

    assert 'admins = ["ana@example.com", "bo@example.com"]' in shown and "hunter2" not in shown
    assert "webhook_allow_private = true" in shown
    assert "hunter2" * 3 in (shell.home / "config.toml").read_text()
    assert shell.run("config", "get", "poll_seconds") == "2.0\n"


def test_export_doctor_and_the_log_of_a_running_server(shell):
    server = shell.serve()
    subjects = ["=SUM(A1:A2)", "007", "Robert'); DROP TABLE messages;--"]
    shell.run(
        "import", write_mbox(shell.folder / "a.mbox", *subjects), "--address", "me@example.com"
    )
    shell.run("import", write_mbox(shell.folder / "b.mbox", "Not yours"), "--user", "bo")

    out = shell.folder / "it's out"
    assert "messages.parquet: 3 rows" in shell.run("export", out)
    messages = duckdb.read_parquet(str(out / "messages.parquet"))
    rows = messages.select("subject, kind, reply_owed, epoch(now() - date) // 3600").fetchall()
    assert sorted(rows) == [
        (subject, "person", True, pytest.approx(1, abs=0.2)) for subject in sorted(subjects)
    ]
    senders = duckdb.read_parquet(str(out / "senders.parquet")).select("address, received")
    assert senders.fetchall() == [("ada@example.org", 3)]
    assert {file.stat().st_mode & 0o777 for file in out.iterdir()} == {0o600}
    assert "messages.parquet: 4 rows" in shell.run("export", out, "--all-users")
    assert "cannot be written" in shell.fail("export", shell.folder / "a.mbox")

    key = shell.run("key", "create", "--admin").strip()
    headers = {"X-API-KEY": key, "X-Request-ID": "trace-1"}
    asked = {"folder": str(shell.folder / "stolen")}
    url = f"{server.url}/api/v1/owner/export?code=hunter2"
    assert fetch("POST", url, json=asked, headers=headers).status_code == 403
    until(lambda: "trace-1" in server.log.read_text())
    log = server.log.read_text()
    [line] = [json.loads(line) for line in log.splitlines() if "trace-1" in line]
    assert (line["request_id"], line["status"], line["level"]) == ("trace-1", 403, "info")
    assert "hunter2" not in log and key not in log

    shell.env["MAILPANE_POLL_SECONDS"] = "9"
    (shell.home / "config.toml").write_text("poll_seconds = -1\n")
    doctor = shell.start("doctor")
    assert "fail  settings" in doctor.communicate()[0] and doctor.returncode == 1
    (shell.home / "config.toml").unlink()
    assert "pass  index" in shell.run("doctor", "--fix")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_NOFILE"), reason="limits cannot be read here")
def test_a_server_makes_room_for_the_files_of_many_inboxes(shell):
    shell.program[:0] = ["sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh"]
    allowed, most = psutil.Process(shell.serve().pid).rlimit(psutil.RLIMIT_NOFILE)
    assert allowed == min(most, 65_536)
