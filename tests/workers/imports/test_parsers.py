import os
import subprocess
import sys
import time
from contextlib import closing
from itertools import chain
from pathlib import Path

import psutil
import pytest
from msgspec import Struct

from index.errors import Unavailable
from workers.imports import parsers

ROOT = Path(__file__).parents[3]


class Letter(Struct):
    raw: bytes
    pid: int = 0


def shout(letters) -> list[Letter]:
    raws = [letter.raw for letter in letters]
    if b"fatal" in raws:
        os._exit(1)
    if b"faulty" in raws:
        raise ValueError("Private words")
    return [Letter(raw.upper(), os.getpid()) for raw in raws]


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(parsers, "MESSAGES_AT_ONCE", 2)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(*raws):
        with closing(parsers.Parsers()) as pool:
            return list(chain.from_iterable(pool.map(shout, map(Letter, raws))))

    return run


def test_a_small_import_starts_no_child(run):
    assert {letter.pid for letter in run(b"a", b"b")} == {os.getpid()}


def test_children_keep_the_order_of_mail_larger_than_a_pipe_and_end_with_the_import(run):
    raws = [b"letter %d" % n * 50_000 for n in range(9)]
    letters = run(*raws)
    assert [letter.raw for letter in letters] == [raw.upper() for raw in raws]
    pids = {letter.pid for letter in letters}
    assert len(pids) == 2 and not any(map(psutil.pid_exists, pids))


def test_a_message_that_fails_or_ends_its_child_costs_only_itself(run, caplog):
    letters = run(b"a", b"fatal", b"faulty", b"b", b"c")
    assert [letter and letter.raw for letter in letters] == [b"A", None, None, b"B", b"C"]
    assert "ValueError" in caplog.text and "Private" not in caplog.text


def test_children_that_cannot_start_stop_the_import_and_no_mail_is_called_unreadable(
    run, monkeypatch, tmp_path
):
    (tmp_path / "msgspec.py").write_text("raise MemoryError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(Unavailable, match="does not start"):
        run(b"a", b"b", b"c")


def test_a_child_ends_when_its_parent_is_killed():
    script = (
        "from workers.imports.parsers import Parser; child = Parser(); print(flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as parent:
        parent.stdout.readline()
        [child] = psutil.Process(parent.pid).children()
        parent.kill()
    deadline = time.monotonic() + 30
    while is_alive(child) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_alive(child)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
