"""Header values as ASCII that cannot break out of their header.

They are encoded and folded before the email package sees them. Its newer API decodes encoded
words in what it is given, line breaks included, and in Python 3.11 misfolds names and long ids.
"""

import re
from collections.abc import Iterable, Sequence
from email.charset import Charset
from itertools import chain, repeat
from urllib.parse import quote

from index.errors import Invalid
from index.records import Address
from ingest.compose.addresses import MAX_NAME_CHARS, checked, quoted

MAX_HEADER_CHARS = 2_000

_LINE_BREAK = re.compile(r"[\r\n\v\f\x1c-\x1e\x85\u2028\u2029]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_MESSAGE_ID = re.compile(r"(?!.*=\?)[!-;=?-~]{1,900}")
_BRACKETED = re.compile(r"<([^<>]*)>")
_FOLD = "\r\n "


def whole(text: str, field: str) -> str:
    if _SURROGATE.search(text):
        raise Invalid(f"`{field}` holds half of a character (a lone surrogate).")
    return text


def free_text(text: str, field: str) -> str:
    text = _one_line(text, field, MAX_HEADER_CHARS)
    words = re.split(r"(?<=\S) (?=\S)", text)
    if _is_plain(text) and max(map(len, words)) < 900:
        return _folded(words, field)
    return _encoded(text, max(74 - len(field), 30))


def address_list(people: Sequence[Address], field: str) -> str:
    def one(person: Address) -> str:
        address = checked(person.address or person.name, field)
        name = _one_line(person.name, field, MAX_NAME_CHARS)
        if not name:
            return address
        if not _is_plain(name) or len(quoted(name)) > 600:
            return f"{_encoded(name, 75)}{_FOLD}<{address}>"
        return f"{name if re.fullmatch('[A-Za-z0-9 ]+', name) else quoted(name)} <{address}>"

    return _folded([f"{one(p)}," for p in people[:-1]] + [one(people[-1])], field)


def id_list(ids: Iterable[str], field: str) -> str:
    bare = [each.strip().removeprefix("<").removesuffix(">") for each in ids]
    for each in bare:
        if not _MESSAGE_ID.fullmatch(each):
            raise Invalid(f"{each[:200]!r} in `{field}` is not a message id.")
    return _folded([f"<{each}>" for each in bare], field)


def ids_in(value: str) -> list[str]:
    """The message ids in a header that can be written again."""
    found = _BRACKETED.findall(value) or [word for word in value.split() if "@" in word]
    return [each for each in ("".join(f.split()) for f in found) if _MESSAGE_ID.fullmatch(each)]


def tamed(value: str) -> str:
    """A stranger's header value, made fit for `free_text`."""
    return _LINE_BREAK.sub(" ", value)[: MAX_HEADER_CHARS - len("Fwd: ")].strip()


def parameter(name: str, value: str) -> str:
    """One `; name=value` of a MIME header (RFC 2231)."""
    if _is_plain(value) and len(value) < 900 and not re.search(r'[";\\]', value):
        return f';{_FOLD}{name}="{value}"'
    pieces = [quote(value[at : at + 60], safe="") for at in range(0, len(value), 60)]
    if len(pieces) == 1:
        return f";{_FOLD}{name}*=utf-8''{pieces[0]}"
    pieces[0] = f"utf-8''{pieces[0]}"
    return "".join(f";{_FOLD}{name}*{number}*={piece}" for number, piece in enumerate(pieces))


def _one_line(text: str, field: str, limit: int) -> str:
    text = whole(text, field).strip()
    if len(text) > limit:
        raise Invalid(f"`{field}` has a value longer than {limit:,} characters.")
    if _LINE_BREAK.search(text):
        raise Invalid(f"`{field}` must not hold a line break.")
    return _CONTROLS.sub(" ", text).strip()


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def _encoded(text: str, first_line: int) -> str:
    lines = Charset("utf-8").header_encode_lines(text, chain([first_line], repeat(75)))
    return _FOLD.join(filter(None, lines))


def _folded(words: list[str], field: str) -> str:
    lines = [words[0]]
    width = len(field) + 2 + len(words[0])
    for word in words[1:]:
        width += 1 + len(word)
        if width > 76:
            lines.append(word)
            width = 1 + len(word)
        else:
            lines[-1] += f" {word}"
    return _FOLD.join(lines)
