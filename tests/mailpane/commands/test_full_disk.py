"""A server on a small file system that is really full. It needs user namespaces."""

import subprocess
import sys

import pytest

from tests.mailpane.commands.shell import Shell, fetch, write_mbox

FILL_THEN_RUN = """
mount -t tmpfs -o size=24m,mode=700 tmpfs "$MAILPANE_HOME" && cp -a saved/. "$MAILPANE_HOME"
cat /dev/zero > "$MAILPANE_HOME/filler" 2> /dev/null
exec "$@"
"""


def test_on_a_full_disk_the_server_starts_and_reads(tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("This system does not let a user mount a file system.")
    with Shell(tmp_path) as shell:
        shell.run("import", write_mbox(tmp_path / "old.mbox", "Plans"))
        headers = {"X-API-KEY": shell.run("key", "create").strip()}
        shell.home.rename(tmp_path / "saved")
        shell.home.mkdir(mode=0o700)
        shell.program[:0] = ["unshare", "-rm", "sh", "-c", FILL_THEN_RUN, sys.executable]
        url = f"{shell.serve().url}/api/v1/services/search_mailbox"
        page = fetch("POST", url, json={"query": "plans"}, headers=headers).json()
    assert [row["subject"] for row in page["rows"]] == ["Plans"]
