"""The header block: unfolded, decoded and in its original order."""

import binascii
import re
from itertools import groupby
from typing import NamedTuple

from ingest.mime.charsets import decode_text
from ingest.mime.limits import MAX_HEAD_BYTES, MAX_HEADER_BYTES, MAX_HEADERS
from ingest.mime.transfer import decode_base64

Headers = list[tuple[str, str]]

_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}+(?:>?From (?! *:)[^\n]{0,1000}\n)?")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"([!-9;-~]{1,200}+)[ \t]*+:([^\n]*+(?>\n[ \t][^\n]*+)*+)\n?")
# Text that is not a header field matches as one nameless field that takes the rest.
_ALL_FIELDS = re.compile(_FIELD.pattern.decode() + "|.+", re.DOTALL)
_NEXT_FIELD = re.compile(rb"\n(?=[A-Za-z][\w-]{0,200}+:)")
_WORD = re.compile(r"=\?([^?\s*]{1,40}+)(?:\*[\w-]*+)?\?([bq])\?([^?]*+)\?=", re.IGNORECASE)
_WORDS = re.compile(rf"{_WORD.pattern}(?:\s*+{_WORD.pattern})*", re.IGNORECASE)
_Q_WORD = re.compile(rb"=\?[^?\s]{1,40}+\?[qQ]\?[^?]*+\?=")
_RAW_BYTE = re.compile(rb"[\x80-\xff]")
_CHARSET = re.compile(rb'charset="?(?!us-ascii)([\w-]+)', re.IGNORECASE)
_LABEL_WITHIN = 50_000
_CONTROLS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")
_SYNTAX = re.compile(r'[,;:<>@()"\\]')
_STRUCTURED = frozenset(
    """from to cc bcc reply-to sender x-original-from mail-followup-to content-type
    content-disposition""".split()
)


class Head(NamedTuple):
    headers: Headers
    end: int
    """Where the content starts."""
    cut: bool
    """Whether a limit on headers was passed."""


def read_headers(raw: bytes) -> Headers:
    """A message's headers. The content is not looked at."""
    return read_head(raw, message_start(raw, 0, len(raw)), len(raw)).headers


def header(headers: Headers, name: str) -> str:
    """The first header of that name, in any letter case; empty if there is none."""
    name = name.lower()
    for key, value in headers:
        if key.lower() == name:
            return value
    return ""


def first_fields(headers: Headers) -> dict[str, str]:
    """The first value of each header, by lower-case name."""
    return {name.lower(): value for name, value in reversed(headers)}


def message_start(raw: bytes, start: int, end: int) -> int:
    """Skip what saved mail starts with: a byte order mark, space, an mbox `From ` line."""
    preamble = _PREAMBLE.match(raw, start, end)
    return preamble.end() if preamble else start


def read_head(raw: bytes, start: int, end: int) -> Head:
    if raw.startswith((b"\n", b"\r\n"), start, end):
        return Head([], raw.index(b"\n", start) + 1, False)
    blank = _BLANK_LINE.search(raw, start, end)
    stop, content = (blank.start() + 1, blank.end()) if blank else (end, end)
    if stop - start <= MAX_HEADER_BYTES and (plain := _well_formed(raw[start:stop])):
        return Head(plain, content, False)
    cut = stop - start > MAX_HEAD_BYTES
    stop = min(stop, start + MAX_HEAD_BYTES)
    headers: Headers = []
    charset = None
    at = start
    while at < stop:
        if len(headers) == MAX_HEADERS:
            return Head(headers, content, True)
        field = _FIELD.match(raw, at, stop)
        if not field:
            # A stray line among headers is skipped. With none after it, it starts the content.
            following = _NEXT_FIELD.search(raw, at, stop) if headers and blank else None
            if not following:
                return Head(headers, content if cut else at, cut)
            at = following.end()
            continue
        at = field.end()
        name, data = field[1].decode(), field[2].strip()
        if len(data) > MAX_HEADER_BYTES:
            data, cut = data[:MAX_HEADER_BYTES], True
        if b"=?" in data and not data.isascii():
            # Bytes that were left raw inside an encoded word are in that word's charset.
            data = _Q_WORD.sub(
                lambda word: _RAW_BYTE.sub(lambda b: b"=%02X" % b[0][0], word[0]), data
            )
        if data.isascii():
            value = data.decode()
        else:
            if charset is None:
                # A raw header is in the charset of the message's text, which may come later.
                label = _CHARSET.search(raw, start, start + _LABEL_WITHIN) or _CHARSET.search(
                    raw, 0, _LABEL_WITHIN
                )
                charset = label[1].decode() if label else ""
            value = decode_text(data, charset)
        headers.append((name, _readable(name, value)))
    return Head(headers, content, cut)


def _well_formed(block: bytes) -> Headers | None:
    """Nearly all mail has only ASCII fields, which one pattern reads in half the time."""
    fields = _ALL_FIELDS.findall(block.decode()) if block.isascii() else []
    if not 0 < len(fields) < MAX_HEADERS or not fields[-1][0]:
        return None
    return [(name, _readable(name, value.strip())) for name, value in fields]


def _readable(name: str, value: str) -> str:
    if not value.isprintable():
        value = _one_line(value)
    # A word may be cut between the pieces of a file name, so `filename_of` decodes those.
    if "=?" not in value or (name.lower().startswith("content-") and "*0=" in value):
        return value
    return decode_words(value, structured=name.lower() in _STRUCTURED)


def decode_words(value: str, *, structured: bool = False) -> str:
    """Decode RFC 2047 words. In a `structured` header, quote any that would read as syntax."""
    quoted, seen = False, 0

    def decode(run: re.Match[str]) -> str:
        nonlocal quoted, seen
        # Some senders split a character between two words, so join the bytes first.
        text = "".join(
            decode_text(_join_words(list(words)), charset)
            for charset, words in groupby(_WORD.findall(run[0]), lambda word: word[0].lower())
        )
        text = _CONTROLS.sub(" ", text)
        if not structured or not _SYNTAX.search(text) or run[0] == value:
            return text
        quoted ^= value.count('"', seen, run.start()) % 2 == 1
        seen = run.end()
        text = text.replace("\\", "\\\\").replace('"', '\\"')
        return text if quoted else f'"{text}"'

    return _WORDS.sub(decode, value).strip()


def _join_words(words: list[tuple[str, str, str]]) -> bytes:
    data = b"".join(
        decode_base64(text.encode()) if way in "bB" else binascii.a2b_qp(text.encode(), header=True)
        for _, way, text in words
    )
    # Each ISO-2022-JP word ends by shifting to ASCII; decoders refuse two shifts in a row.
    return data.replace(b"\x1b(B\x1b", b"\x1b")


def _one_line(value: str) -> str:
    unfolded = " ".join(filter(None, map(str.strip, value.replace("\t", "\n").split("\n"))))
    if unfolded.isprintable():
        return unfolded
    return " ".join(filter(None, map(str.strip, _CONTROLS.split(value.replace("\0", "")))))
