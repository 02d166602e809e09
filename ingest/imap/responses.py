"""Reading what an IMAP server answers, and writing sets of UIDs."""

import re
from calendar import timegm
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ingest.provider import RetryLater

SEEN, FLAGGED, DELETED = 1, 2, 4
FLAG_NAMES = {SEEN: "\\Seen", FLAGGED: "\\Flagged", DELETED: "\\Deleted"}

_FLAGS = re.compile(rb"FLAGS \(([^)]*)\)", re.IGNORECASE)
_UID = re.compile(rb"[( ]UID (\d{1,10})", re.IGNORECASE)
_SIZE = re.compile(rb"RFC822\.SIZE (\d{1,15})", re.IGNORECASE)
_DATE = re.compile(
    rb'INTERNALDATE " ?(\d\d?)-(\w{3})-(\d{4}) (\d\d):(\d\d):(\d\d) ([-+])(\d\d)(\d\d)"', re.I
)
_QUOTED_CONTENT = re.compile(rb'\](?:<\d+>)? (?:NIL|"((?>[^"\\]|\\.)*)")', re.IGNORECASE)
_TOKEN = re.compile(r'([()])|"((?>[^"\\]|\\.)*+)"|([^ ()]+)')
_ESCAPED = re.compile(r"\\(.)")
_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()


class Item(NamedTuple):
    """One message in the answer to a FETCH. What was not asked for is None or 0."""

    uid: int
    flags: int | None
    size: int
    received_ms: int
    content: bytes | None


class Listed(NamedTuple):
    name: str
    """As the server spells it, in modified UTF-7."""
    delimiter: str
    attributes: frozenset[str]
    """In lower case."""


class Status(NamedTuple):
    validity: int
    next_uid: int
    messages: int
    unseen: int
    modseq: int
    """0 without CONDSTORE."""


def items(fetched: list[Any]) -> Iterator[Item]:
    """The few attributes that sync asks for. A general parser costs as much as reading the mail."""
    pieces = iter(fetched)
    for line in pieces:
        content = None
        while isinstance(line, tuple):  # Text and a literal. The rest of the line comes next.
            text, content = line
            rest = next(pieces)
            line = (text + rest[0], rest[1]) if isinstance(rest, tuple) else text + rest
        if content is None and (short := _QUOTED_CONTENT.search(line)):
            content = re.sub(rb"\\(.)", rb"\1", short[1] or b"")
            line = line[: short.start()] + line[short.end() :]
        flags = None
        if named := _FLAGS.search(line):
            # A keyword could be spelled like an attribute.
            flags, line = _flags(named[1]), line[: named.start()] + line[named.end() :]
        if uid := _UID.search(line):
            size = _SIZE.search(line)
            yield Item(int(uid[1]), flags, int(size[1]) if size else 0, _received(line), content)


def _flags(names: bytes) -> int:
    present = names.lower().split()
    return (
        SEEN * (b"\\seen" in present)
        | FLAGGED * (b"\\flagged" in present)
        | DELETED * (b"\\deleted" in present)
    )


def _received(line: bytes) -> int:
    if date := _DATE.search(line):
        day, month, year, hour, minute, second, sign, hours, minutes = date.groups()
        with suppress(ValueError):
            local = (year, _MONTHS.index(month.lower()) + 1, day, hour, minute, second)
            offset = (int(hours) * 60 + int(minutes)) * (60 if sign == b"+" else -60)
            return max(0, timegm(tuple(map(int, local))) - offset) * 1000
    return 0


def listed(lines: list[Any]) -> Iterator[Listed]:
    for attributes, delimiter, name, *_ in _records(lines, 3):
        marks = frozenset(str(one).lower() for one in attributes)
        yield Listed(_canonical(name), "" if delimiter == "NIL" else delimiter, marks)


def statuses(lines: list[Any]) -> Iterator[tuple[str, Status]]:
    for name, pairs, *_ in _records(lines, 2):
        values = dict(zip((str(key).upper() for key in pairs[::2]), pairs[1::2], strict=False))
        keys = ("UIDVALIDITY", "UIDNEXT", "MESSAGES", "UNSEEN", "HIGHESTMODSEQ")
        with suppress(TypeError, ValueError):
            yield _canonical(name), Status(*(int(values.get(key, 0)) for key in keys))


def namespaces(lines: list[Any]) -> tuple[str, list[str]]:
    """The prefix of the user's own folders, and those of other people's (RFC 2342)."""
    own, *others = [
        [str(entry[0]) for entry in kind] if isinstance(kind, list) else []
        for kind in next(_records(lines, 3))[:3]
    ]
    return next(iter(own), ""), [prefix for kind in others for prefix in kind if prefix]


def vanished(lines: list[bytes]) -> list[range]:
    found = (re.findall(rb"(\d{1,10})(?::(\d{1,10}))?", line) for line in lines)
    ends = (sorted((int(low), int(high or low))) for pairs in found for low, high in pairs)
    return [range(low, high + 1) for low, high in ends]


def uid_set(uids: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for uid in sorted(set(uids)):
        if runs and runs[-1][1] == uid - 1:
            runs[-1][1] = uid
        else:
            runs.append([uid, uid])
    return ",".join(str(low) if low == high else f"{low}:{high}" for low, high in runs)


def _canonical(name: object) -> str:
    return "INBOX" if str(name).upper() == "INBOX" else str(name)


def _records(lines: list[Any], least: int) -> Iterator[list[Any]]:
    """Each response as nested lists of strings. Numbers stay text, as a folder may be `007`."""
    open_lists: list[list[Any]] = [[]]
    for line in lines:
        text, literal = line if isinstance(line, tuple) else (line, None)
        for bracket, quoted, atom in _TOKEN.findall(text.decode("latin-1")):
            if bracket == "(":
                open_lists.append([])
            elif not bracket:
                open_lists[-1].append(atom or _ESCAPED.sub(r"\1", quoted))
            elif len(open_lists) > 1:
                open_lists[-2].append(open_lists[-1])
                open_lists.pop()
        if literal is not None:  # It stands in the place of its length, and the line goes on.
            open_lists[-1][-1:] = [literal.decode("latin-1")]
            continue
        if len(open_lists[0]) < least:
            # Leaving it out would make a folder look deleted.
            raise RetryLater("The server's list of folders could not be read.")
        yield open_lists[0]
        open_lists = [[]]
