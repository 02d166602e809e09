"""Address headers as people and old gateways write them."""

import re
from functools import lru_cache

from index.records import Address
from ingest.mime.limits import MAX_ADDRESSES

_BARE = re.compile(r"[\w.+=-]++@[\w.-]+\w")
_TOKEN = re.compile(
    r"""
      (?<!\\)"(?P<quoted>(?>[^"\\]++|\\.)*+)"(?!@)
    | <(?P<angle>[^<>]*+)>?
    | \((?P<comment>(?>[^()]++|\([^()]*+\))*+)\)
    | (?P<mark>[,;:])
    | (?P<word>(?:"[^"]*+"@)?[^\s"<>(),;:]++)
    """,
    re.VERBOSE,
)
# A backslash before a letter is not an escape, but part of a name such as DOMAIN\user.
_ESCAPE = re.compile(r"\\(\W)")
_SPELT_OUT = re.compile(r"([\w.+=-]++) at ([\w-]++(?>\.[\w-]++)++)", re.IGNORECASE)
_REACHABLE = re.compile(r'(?:"[^"]++"|[^\s@"<>,;]++)@[^\s@"<>,;]++')
_WRAPPING = " \t'"


def parse_addresses(value: str) -> list[Address]:
    """The people in an address header. One without a usable address has only a name."""
    # Results are cached, since the same few people write most of a mailbox.
    return list(_remembered(value)) if len(value) < 200 else _parse(value)


def _parse(value: str) -> list[Address]:
    if not value:
        return []
    pieces = [piece.strip() for piece in value.split(",", MAX_ADDRESSES)[:MAX_ADDRESSES]]
    if all(map(_BARE.fullmatch, pieces)):
        return [Address("", piece.lower()) for piece in pieces]

    found: list[Address] = []
    words: list[str] = []
    comments: list[str] = []
    angle: str | None = None
    bare = ""
    surname = False
    for token in _TOKEN.finditer(value + " ,"):
        kind = token.lastgroup or ""
        text = token[kind]
        # Addresses with only a space between them.
        runs_on = kind == "word" and "@" in text and bool(angle or (bare and not words))
        if kind == "mark" or runs_on or (kind == "angle" and angle):
            if text == ":" and not (angle or bare):
                words, comments = [], []  # The name of a group, or "mailto".
                continue
            person = _person(words, comments, angle, bare)
            if person:
                if surname and words and angle:
                    # An unquoted "Doe, Jane <jane@host>".
                    person = Address(f"{found.pop().name}, {person.name}", person.address)
                found.append(person)
            surname = bool(person and text == "," and len(words) == 1 and not person.address)
            words, comments, angle, bare = [], [], None, ""
            if len(found) >= MAX_ADDRESSES:
                break
        if kind == "angle":
            angle = text
        elif kind == "comment":
            comments.append(_ESCAPE.sub(r"\1", text))
        elif kind == "word" and "@" in text.strip("@") and not bare:
            bare = text
        elif kind != "mark":
            words.append(_ESCAPE.sub(r"\1", text) if "\\" in text else text)
    else:
        if angle and (person := _person(words, comments, angle, bare)):
            found.append(person)  # Its bracket was never closed.
    return found


_remembered = lru_cache(maxsize=4096)(_parse)


def _person(words: list[str], comments: list[str], angle: str | None, bare: str) -> Address | None:
    name = " ".join(words)
    if angle is not None:
        address = _address(angle)
        name = name or bare or ("" if address else angle)
    elif bare:
        address = _address(bare)
        name = name or ("" if address else bare)
    elif address := _address(name):
        name = ""
    name = " ".join((name or " ".join(comments)).split())
    if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"":
        name = name[1:-1]
    return Address(name, address) if name or address else None


def _address(text: str) -> str:
    # Before a colon stands "mailto", "SMTP" or an obsolete route.
    text = text.rpartition(":")[2].strip(_WRAPPING + ",")
    if spelt := _SPELT_OUT.fullmatch(text):
        text = f"{spelt[1]}@{spelt[2]}"
    if text.count("@") > 1 and not text.startswith('"'):
        text = "@".join(text.split("@", 2)[:2])  # Lotus Notes appends its own domain.
    text = text.rstrip(".")
    return text.lower() if _REACHABLE.fullmatch(text) else ""
