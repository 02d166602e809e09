"""Keeps out what works on this machine but not on every system and Python that Mailpane names."""

import ast
import importlib
import re
import warnings
from contextlib import suppress
from pathlib import Path
from re import _constants, _parser

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT): path.read_text("utf-8")
    for package in ("api", "index", "ingest", "mailpane", "workers")
    for path in (ROOT / package).rglob("*.py")
}
POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{.*\})\+")
ONLY_ON_UNIX = re.compile(
    r"\bos\.(?:pread|pwrite|fchmod|f?chown|fork|killpg|gete?[ug]id|statvfs|fdatasync|uname)\b"
    r"|\bsignal\.(?:SIGKILL|SIGHUP|SIGALRM|SIGUSR\d|alarm)\b|\badd_signal_handler\b|\btzset\b"
    r"|^(?:import|from) (?:fcntl|grp|pwd|resource|termios)\b|%-[dmHIj]\b",
    re.MULTILINE,
)


def steps(node):
    """Each operation of a parsed pattern with its argument, at any depth."""
    if isinstance(node, _parser.SubPattern):
        for step in node:
            yield step
            yield from steps(step[1])
    elif isinstance(node, tuple | list):
        for item in node:
            yield from steps(item)


def mismatches_on_early_pythons(pattern, flags=0):
    """Before 3.11.5, `(?:…)*+` keeps what its last, failed round had read, and its captures.

    `(?>…)*+` means the same and is right. See CPython's issues 101955 and 106052.
    """
    for operation, argument in steps(_parser.parse(pattern, flags)):
        if operation is _constants.POSSESSIVE_REPEAT:
            body = argument[2]
            inside = [step[0] for step in steps(body)]
            is_atomic = len(body) == 1 and inside[0] is _constants.ATOMIC_GROUP
            if _constants.SUBPATTERN in inside or not (is_atomic or len(inside) == 1):
                return True
    return False


def patterns_in(path, source):
    """A module's compiled patterns, and each of its strings that reads as one."""
    module = importlib.import_module(".".join(path.with_suffix("").parts))
    for value in vars(module).values():
        if isinstance(value, re.Pattern):
            yield value.pattern, value.flags
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            with suppress(re.error), warnings.catch_warnings(action="ignore"):
                _parser.parse(node.value)
                yield node.value, 0


@pytest.mark.parametrize(
    ("pattern", "mismatches"),
    [
        (r"x(?:a|bc+)*+", True),
        (r"(?=(?:\.\w+){1,3}+)", True),
        (r"(?>(a)|bc)++", True),
        (r"((?>a|bc+)*+)", False),
        (r"[ab]*+c++(?:de)*", False),
    ],
)
def test_a_possessive_group_that_early_pythons_mismatch_is_recognized(pattern, mismatches):
    assert mismatches_on_early_pythons(pattern) == mismatches


def test_no_pattern_mismatches_on_debian_12s_python():
    patterns = [
        (path, *pattern)
        for path, source in SOURCES.items()
        if POSSESSIVE_GROUP.search(source)
        for pattern in patterns_in(path, source)
    ]
    assert patterns
    assert [found for found in patterns if mismatches_on_early_pythons(*found[1:])] == []


def test_no_module_needs_a_call_that_windows_lacks():
    found = {path: ONLY_ON_UNIX.findall(source) for path, source in SOURCES.items()}
    assert {path: calls for path, calls in found.items() if calls} == {}
