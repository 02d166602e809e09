"""A letter as the bytes that Gmail takes: ASCII throughout, with CRLF line ends."""

import binascii
import re
import secrets
from collections.abc import Iterator
from email.utils import formatdate, make_msgid

import pybase64

from index.errors import Invalid, TooLarge
from ingest.compose import headers
from ingest.compose.addresses import MAX_RECIPIENTS, checked, people_in
from ingest.compose.letter import Attachment, Letter, mirror_as_html, unix_lines

MAX_LETTER_BYTES = 36_700_160
"""Gmail's limit on an upload. Encoding makes files a third larger, so it holds about 25 MiB."""
MAX_FILES = 500
MAX_FILENAME_CHARS = 1_000

ADDRESS_HEADERS = frozenset({"reply-to", "disposition-notification-to"})
_KEPT_HEADER = re.compile(
    r"reply-to|disposition-notification-to|importance|priority|sensitivity|organization"
    r"|thread-topic|thread-index|content-language|x-(?!g(?:m|oogle)|received)[a-z0-9-]{1,60}",
    re.I | re.A,
)
_MIME_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/[a-z0-9][a-z0-9!#$&^_.+-]{0,126}")
_PARAMETER = re.compile(r'\s*([a-z][a-z0-9-]{0,40})\s*=\s*"?([\w.:+/-]{1,100})"?\s*', re.I | re.A)
_NOT_SEVEN_BIT = re.compile(rb"[\0\x80-\xff]|\r(?!\n)|^[^\r\n]{999}", re.M)

_Entity = list[bytes]
"""Headers and content, in pieces. The standard library's generator would copy a file many times."""


def is_kept_header(name: str) -> bool:
    return _KEPT_HEADER.fullmatch(name) is not None


def write_letter(letter: Letter, now: float) -> bytes:
    """Raises `Invalid`, naming the field at fault, or `TooLarge`. `now` is in Unix seconds."""
    count = len(letter.to) + len(letter.cc) + len(letter.bcc)
    if count > MAX_RECIPIENTS:
        raise Invalid(f"This draft has {count:,} recipients; the limit is {MAX_RECIPIENTS}.")
    files = letter.files + letter.inline
    if len(files) > MAX_FILES:
        raise Invalid(f"This draft has {len(files):,} attachments; the limit is {MAX_FILES}.")
    _check_size(sum(len(file.data) for file in files) + len(letter.text) + len(letter.html or ""))
    head = "".join(f"{name}: {value}\n" for name, value in _head(letter, now))
    raw = b"".join([_crlf(head.encode("ascii")), *_content(letter)])
    _check_size(len(raw))
    return raw


def _check_size(size: int) -> None:
    if size > MAX_LETTER_BYTES:
        raise TooLarge(
            f"This draft is larger than the limit ({MAX_LETTER_BYTES:,} bytes once encoded, "
            "or about 25 MiB of attachments). Remove an attachment, or send a link to it."
        )


def _head(letter: Letter, now: float) -> Iterator[tuple[str, str]]:
    yield "MIME-Version", "1.0"
    yield "Date", formatdate(now, usegmt=True).replace("GMT", "+0000")
    sender = [letter.sender] if letter.sender else []
    for name, people in (
        ("From", sender),
        ("To", letter.to),
        ("Cc", letter.cc),
        ("Bcc", letter.bcc),
    ):
        if people:
            yield name, headers.address_list(people, name.lower())
    yield "Subject", headers.free_text(letter.subject, "subject")
    # Left to itself, make_msgid would give away the name of this host.
    domain = checked(sender[0].address, "from").rpartition("@")[2] if sender else "mailpane.invalid"
    yield (
        "Message-ID",
        headers.id_list([letter.message_id or make_msgid(domain=domain)], "Message-ID"),
    )
    if letter.in_reply_to:
        yield "In-Reply-To", headers.id_list([letter.in_reply_to], "In-Reply-To")
    if letter.references:
        yield "References", headers.id_list(letter.references, "References")
    for name, value in letter.headers:
        if not is_kept_header(name):
            raise Invalid(f"A draft cannot be given the header {name[:100]!r}.")
        if name.lower() not in ADDRESS_HEADERS:
            yield name, headers.free_text(value, name)
        elif people := [p for p in people_in([(name, value)], name.lower()) if p.address]:
            yield name, headers.address_list(people, name)


def _content(letter: Letter) -> _Entity:
    content = _text("plain", letter.text)
    if letter.text or letter.html is not None or letter.inline:
        html = _text("html", mirror_as_html(letter.text) if letter.html is None else letter.html)
        content = _multipart("alternative", [content, html])
    if letter.inline:
        images = [_file(image, "inline") for image in letter.inline]
        content = _multipart('related; type="multipart/alternative"', [content, *images])
    if letter.files:
        content = _multipart("mixed", [content, *(_file(f, "attachment") for f in letter.files)])
    return content


def _multipart(subtype: str, parts: list[_Entity]) -> _Entity:
    boundary = f"=_{secrets.token_hex(16)}"
    pieces = [f'Content-Type: multipart/{subtype};\r\n boundary="{boundary}"\r\n'.encode()]
    for part in parts:
        pieces += [f"\r\n--{boundary}\r\n".encode(), *part]
    return [*pieces, f"\r\n--{boundary}--\r\n".encode()]


def _text(subtype: str, text: str) -> _Entity:
    data = unix_lines(headers.whole(text, "body")).replace("\0", "").encode()
    return _leaf(f"text/{subtype}; charset=utf-8", "quoted-printable", _crlf(binascii.b2a_qp(data)))


def _file(file: Attachment, disposition: str) -> _Entity:
    if len(file.filename) > MAX_FILENAME_CHARS:
        raise Invalid(f"A `filename` is longer than {MAX_FILENAME_CHARS:,} characters.")
    mime_type, parameters = _mime_type(file)
    # MIME forbids encoding these types, so bytes that need it travel as a plain file.
    as_is = mime_type == "message/rfc822" and not _NOT_SEVEN_BIT.search(file.data)
    if not as_is and mime_type.startswith(("message/", "multipart/")):
        is_report = mime_type.endswith(("-status", "-notification", "-report"))
        mime_type, parameters = "text/plain" if is_report else "application/octet-stream", ""
    if file.filename:
        parameters += headers.parameter("name", file.filename)
        disposition += headers.parameter("filename", file.filename)
    head = f"Content-Disposition: {disposition}\n"
    if file.content_id:
        head += f"Content-ID: {headers.id_list([file.content_id], 'content_id')}\n"
    if as_is:
        return _leaf(mime_type + parameters, "7bit", file.data, head)
    encoded = pybase64.encodebytes(file.data).replace(b"\n", b"\r\n")
    return _leaf(mime_type + parameters, "base64", encoded, head)


def _mime_type(file: Attachment) -> tuple[str, str]:
    mime_type, *typed = file.mime_type.strip(" ;").split(";")
    mime_type = mime_type.strip().lower() or "application/octet-stream"
    parameters = [_PARAMETER.fullmatch(each) for each in typed]
    if not (_MIME_TYPE.fullmatch(mime_type) and all(parameters) and file.mime_type.isprintable()):
        raise Invalid(
            f"{file.mime_type[:100]!r}, the `mime_type` of {file.filename!r}, is not a type such "
            "as application/pdf."
        )
    parameters += [_PARAMETER.fullmatch(f"{name}={value}") for name, value in file.parameters]
    kept = {each[1].lower(): each[2] for each in parameters if each}
    return mime_type, "".join(
        headers.parameter(*each) for each in kept.items() if each[0] not in ("name", "boundary")
    )


def _leaf(content_type: str, encoding: str, content: bytes, more: str = "") -> _Entity:
    head = f"Content-Type: {content_type}\nContent-Transfer-Encoding: {encoding}\n{more}\n"
    return [_crlf(head.encode("ascii")), content]


def _crlf(lines: bytes) -> bytes:
    return lines.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
