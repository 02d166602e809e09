"""A part's file name: quoted or not, in pieces, or percent-encoded (RFC 2231)."""

import re
from urllib.parse import unquote_to_bytes

from ingest.mime.charsets import decode_text
from ingest.mime.headers import decode_words

_QUOTED = r'"((?>[^"\\]++|\\.)*+)"?'
# Careless senders leave spaces unquoted, or put no semicolon before the next parameter.
_PARAMETER = re.compile(
    rf"(?<![^;\s])(?P<name>[\w-]++)(?:\*(?P<piece>[0-9]{{1,4}}))?(?P<encoded>\*?)\s*+=\s*+"
    rf"(?P<value>(?:{_QUOTED}|[^;\s]|\s(?![\w*-]{{1,40}}=))*)"
)
_ESCAPE = re.compile(r"\\(.)")
_CHARSET = re.compile(r"([\w.:-]{0,40})'[\w-]{0,40}'")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


def filename_of(content_type: str, disposition: str) -> str:
    name = _parameter(disposition, "filename") or _parameter(content_type, "name")
    # Some programs cut an encoded word into pieces, so it is whole only now.
    return _CONTROLS.sub("", decode_words(name) if "=?" in name else name).strip()


def _parameter(header: str, name: str) -> str:
    if "=" not in header or name not in header.lower():
        return ""
    pieces: dict[int, tuple[bool, str]] = {}
    for found in _PARAMETER.finditer(header):
        if found["name"].lower() != name:
            continue
        value = _unquoted(found["value"].strip())
        if found["piece"] or found["encoded"]:
            pieces.setdefault(int(found["piece"] or 0), (bool(found["encoded"]), value))
        elif value and not pieces:
            return value  # Of two spellings, the first counts.
    return _joined([pieces[number] for number in sorted(pieces)])


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] == '"':
        return _ESCAPE.sub(r"\1", value[1:-1])
    return re.sub(_QUOTED, lambda quoted: _ESCAPE.sub(r"\1", quoted[1]), value)


def _joined(pieces: list[tuple[bool, str]]) -> str:
    charset = ""
    if pieces and pieces[0][0] and (label := _CHARSET.match(pieces[0][1])):
        charset, pieces[0] = label[1], (True, pieces[0][1][label.end() :])
    # A character may be split between two pieces.
    data = b"".join(unquote_to_bytes(text) if coded else text.encode() for coded, text in pieces)
    return decode_text(data, charset)
