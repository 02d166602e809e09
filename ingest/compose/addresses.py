"""Addresses as people type them, and as a draft may carry them."""

import re
from collections.abc import Iterable
from typing import NoReturn
from urllib.parse import unquote

import idna

from index.errors import Invalid
from index.records import Address
from ingest.mime import parse_addresses

MAX_RECIPIENTS = 500
MAX_TYPED_CHARS = 100_000
MAX_NAME_CHARS = 500

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]++"
_LOCAL_PART = re.compile(rf'{_ATOM}(?:\.{_ATOM})*|"[ !#-\[\]-~]+"')
_LABEL = r"(?!-)[a-z0-9-]{1,63}(?<!-)"
_DOMAIN = re.compile(rf"(?:{_LABEL}\.)+(?=[a-z]){_LABEL}")
_TOKEN = re.compile(
    r"""
      (?P<mark>[,;，；、\r\n])
    | "(?P<quoted>(?>[^"\\\r\n]|\\.)*+)"(?!@)
    | “(?P<curly>[^“”\r\n]*+)”
    | <(?P<angle>[^<>\r\n]*+)(?:<mailto:[^<>\r\n]*+>)?>
    | \[mailto:(?P<square>[^\[\]\r\n]*+)\]
    | \((?P<comment>[^()\r\n]*+)\)
    | (?P<word>(?:"[^"\r\n]*+"@)?[^\s"<>(),;，；、]++)
    | (?P<stray>\S)
    """,
    re.VERBOSE,
)
_ENTRY = re.compile(r'(?>"[^"\r\n]{0,500}+"|[^,;，；、\r\n])++')
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_SURNAME = re.compile(r"(?:[^\W\d_]|[ '’-]|\.(?!\w))+")
_AS_WRITTEN = re.compile(r"""[^\s<>,;:()]+""")

_Tokens = list[tuple[str, str]]


def recipients(typed: str, field: str) -> list[Address]:
    """The people in a typed To, Cc or Bcc. Unlike stored addresses, local parts keep their case."""
    if len(typed) > MAX_TYPED_CHARS:
        raise Invalid(f"`{field}` is longer than {MAX_TYPED_CHARS:,} characters.")
    found: dict[str, Address] = {}
    orphan = ""
    for text, tokens, mark in _entries(_INVISIBLE.sub("", typed), field):
        if not orphan and mark == "," and _SURNAME.fullmatch(text):
            orphan = text  # Perhaps the first half of "Doe, Jane <jane@host>".
            continue
        for person in _people(text, tokens, field, orphan):
            found.setdefault(person.address.lower(), person)
        orphan = ""
    if orphan:
        _refuse(orphan, field)
    if len(found) > MAX_RECIPIENTS:
        raise Invalid(f"`{field}` has {len(found):,} addresses; the limit is {MAX_RECIPIENTS}.")
    return list(found.values())


def recipients_so_far(typed: str, field: str) -> tuple[list[Address], list[str]]:
    """For a field that is still being typed: its people, and the entries that are no address."""
    try:
        return recipients(typed, field), []
    except Invalid:
        if len(typed) > MAX_TYPED_CHARS:
            raise
    found: dict[str, Address] = {}
    unfinished = []
    for entry in _ENTRY.findall(typed):
        try:
            found |= {person.address.lower(): person for person in recipients(entry, field)}
        except Invalid:
            unfinished.append(entry.strip()[:200])
    return list(found.values()), unfinished


def format_addresses(people: Iterable[Address]) -> str:
    """For people to read. `recipients` takes it back."""

    def one(person: Address) -> str:
        name = person.name if re.fullmatch(r"[\w ]*", person.name) else quoted(person.name)
        return f"{name} <{person.address}>" if name and person.address else person.address or name

    return ", ".join(map(one, people))


def quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def deliverable(address: str) -> str | None:
    """The address in the ASCII form that mail needs, or None if it has none."""
    local, _, domain = address.rpartition("@")
    # Readers would decode "=?" as an encoded word, and find another address.
    if len(address) > 254 or not _LOCAL_PART.fullmatch(local) or "=?" in local:
        return None
    try:
        domain = domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        return None
    return f"{local}@{domain}" if _DOMAIN.fullmatch(domain) else None


def checked(address: str, field: str) -> str:
    return deliverable(address) or _refuse(address, field)


def people_in(headers: Iterable[tuple[str, str]], name: str) -> list[Address]:
    """The people in every header of that name, with the letter case of their addresses."""
    value = ", ".join(value for key, value in headers if key.lower() == name)
    spelling = {word.lower(): word for word in _AS_WRITTEN.findall(value)}
    return [
        Address(person.name[:MAX_NAME_CHARS], spelling.get(person.address, person.address))
        for person in parse_addresses(value)
    ]


def _entries(typed: str, field: str) -> list[tuple[str, _Tokens, str]]:
    """The text between separators, its tokens, and the separator after it."""
    entries = []
    tokens: _Tokens = []
    start = 0
    for token in _TOKEN.finditer(typed + "\n"):
        kind = token.lastgroup or ""
        if kind == "stray":
            _refuse(typed[start:].strip(), field)
        if kind != "mark":
            tokens.append((kind, token[kind]))
            continue
        if tokens:
            entries.append((typed[start : token.start()].strip(), tokens, token[0]))
        tokens, start = [], token.end()
    return entries


def _people(text: str, tokens: _Tokens, field: str, surname: str) -> list[Address]:
    people: list[Address] = []
    name: _Tokens = []
    for kind, value in tokens:
        # A colon outside quotes is a header or a group, pasted in.
        if kind == "word" and ":" in re.sub(r"(?i)^mailto:", "", value):
            _refuse(text, field)
        if kind in ("angle", "square"):
            address = _typed_address(value, field)
            # "a@host Bo <b@host>" names two people, while "b@host <b@host>" names one.
            while len(name) > 1 and name[0][0] == "word" and deliverable(name[0][1]):
                people.append(Address("", _typed_address(name.pop(0)[1], field)))
            people.append(Address(_name(name), address))
            name = []
        else:
            name.append((kind, value))
    if surname:
        given = people[0].name if people else ""
        if not given or tokens[0][0] != "word" or (surname.islower() and not given.islower()):
            _refuse(surname, field)
        people[0] = Address(f"{surname}, {given}", people[0].address)
    for kind, value in name:
        if kind == "comment" and people:
            people[-1] = Address(people[-1].name or value.strip(), people[-1].address)
        elif "@" in value.strip("@"):
            people.append(Address("", _typed_address(value, field)))
        elif value.lower() not in ("mailto:", "."):
            # "ann lee@host" may be a name and an address, or an address with a slip in it.
            _refuse(text, field)
    return people or _refuse(text, field)


def _name(tokens: _Tokens) -> str:
    words = (
        f"({value})" if kind == "comment" else re.sub(r"\\(.)", r"\1", value)
        for kind, value in tokens
    )
    name = " ".join(" ".join(words).split())
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == "'" else name


def _typed_address(value: str, field: str) -> str:
    value = value.strip()
    if value.lower().startswith("mailto:"):
        value = unquote(value[7:].partition("?")[0]).strip()
    if value.startswith("'") and value.endswith("'"):
        value = value[1:-1]
    return checked(value.removesuffix("."), field)


def _refuse(text: str, field: str) -> NoReturn:
    local, at, _ = text.rpartition("@")
    advice = (
        "Mailpane needs plain ASCII before the @."
        if at and not local.isascii() and " " not in local
        else "Write it as name@example.com or Name <name@example.com>."
    )
    raise Invalid(f"{text[:200]!r} in `{field}` is not an email address. {advice}")
