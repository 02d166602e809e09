from pathlib import Path

import psutil
import pytest

from workers.child_process import Children, Crashed, Limits

PROGRAM = """
import os, resource
from msgspec import msgpack
from workers.child_process import serve

serve(lambda job: msgpack.encode({
    "pid": os.getpid(),
    "environment": list(os.environ),
    "cpu_seconds": resource.getrlimit(resource.RLIMIT_CPU)[0],
    "padding": "x" * msgpack.decode(job),
}))
"""


@pytest.fixture
def children(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("MAILPANE_SECRET_KEY", "a secret")
    (tmp_path / "program.py").write_text(PROGRAM)
    running = Children(tmp_path / "program.py", Limits(60, 1 << 30, answer_bytes=10_000))
    yield running
    running.end_idle(0)


def test_a_child_is_kept_for_its_own_user_and_never_serves_another(children):
    first, other, again = (children.run(0, dict, user)["pid"] for user in ("ada", "bo", "ada"))
    assert first == again != other
    children.end_idle(0)
    assert not psutil.pid_exists(first) and not psutil.pid_exists(other)


def test_a_job_without_a_user_has_a_child_with_no_secrets_that_ends_with_it(children):
    answer = children.run(0, dict)
    assert "MAILPANE_SECRET_KEY" not in answer["environment"]
    assert answer["cpu_seconds"] == 65
    assert not psutil.pid_exists(answer["pid"])


def test_an_answer_past_the_limit_is_not_taken_and_the_next_job_runs(children):
    with pytest.raises(Crashed):
        children.run(20_000, dict, "ada")
    assert children.run(3, dict, "ada")["padding"] == "xxx"
