"""Any draft or message as a letter that can be edited and written again."""

import re
from collections.abc import Sequence
from html import unescape
from typing import NamedTuple
from urllib.parse import unquote

from index.errors import TooLarge
from index.records import Body, Part
from ingest.compose.addresses import people_in
from ingest.compose.headers import ids_in, tamed
from ingest.compose.letter import Attachment, Letter, mirror_as_html, unix_lines
from ingest.compose.writing import MAX_FILENAME_CHARS, is_kept_header
from ingest.mime import decode_text, header, html_to_text, read_body
from ingest.mime.body import walk
from ingest.mime.tree import Node, Tree

_CID = re.compile(r"""cid:([^\s"'<>)]+)""", re.I)
_WRITABLE_TYPE = re.compile(r"[a-z0-9][^/]*/[a-z0-9]")
_COPIES_OF_THE_BODY = ("text/x-amp-html", "text/watch-html")
_NOT_IN_CONTENT_IDS = re.compile(r"[^!-;=?-~]|=\?")


class _Shown(NamedTuple):
    text: str | None
    html: str | None


def read_letter(raw: bytes, *, unwrap: bool = False) -> Letter:
    """Raises `TooLarge` if only a part could be read, as saving that would lose the rest."""
    tree = Tree(raw, unwrap=unwrap)
    if tree.problem:
        raise TooLarge(f"{tree.problem} It can only be edited or forwarded in a mail app.")
    reader = _Reader(read_body(raw, unwrap=unwrap))
    text, html = reader.shown(tree.root)
    if text is None:
        text = html_to_text(html or "")
    elif html == mirror_as_html(text):
        html = None
    head = tree.root.headers
    senders = [person for person in people_in(head, "from") if person.address]
    letter = Letter(
        sender=senders[0] if senders else None,
        to=people_in(head, "to"),
        cc=people_in(head, "cc"),
        bcc=people_in(head, "bcc"),
        subject=header(head, "subject"),
        text=text,
        html=html,
        in_reply_to=_first(ids_in(header(head, "in-reply-to"))),
        references=ids_in(header(head, "references")),
        message_id=_first(ids_in(header(head, "message-id"))),
        headers=[(name, tamed(value)) for name, value in head if is_kept_header(name)],
    )
    # Gmail marks the images in a body as attachments too, so what the HTML names decides.
    named = named_pictures(html or "")
    for file in reader.files:
        (letter.inline if file.content_id and file.content_id in named else letter.files).append(
            file
        )
    return letter


def named_pictures(html: str) -> set[str]:
    """The content ids that the HTML refers to."""
    return {_content_id(unquote(cid)) for cid in _CID.findall(unescape(html))}


class _Reader:
    def __init__(self, body: Body) -> None:
        self.files: list[Attachment] = []
        self._parts = {part.part_id: part for part in walk(body.root)}
        self._is_cut = bool(body.problem)

    def shown(self, node: Node) -> _Shown:
        """The body under this node. Whatever is not body is added to `files`."""
        if node.mime_type.startswith("multipart/"):
            pieces = [self.shown(child) for child in node.children]
            pieces = [piece for piece in pieces if piece != (None, None)]
            if node.mime_type == "multipart/alternative" or len(pieces) < 2:
                return _Shown(
                    next((text for text, _ in pieces if text is not None), None),
                    next((html for _, html in reversed(pieces) if html is not None), None),
                )
            return _joined(pieces)
        part = self._parts[node.part_id]
        # A named text part after the first, such as a patch shown in line, is still a file.
        is_text_file = part.filename and part.mime_type == "text/plain" and part.part_id.strip("0.")
        if part.text is None or is_text_file:
            if part.filename or part.mime_type not in _COPIES_OF_THE_BODY:
                self.files.append(_file(node, part))
            return _Shown(None, None)
        text = part.text
        if self._is_cut:
            text = unix_lines(decode_text(node.content(), node.parameters.get("charset", "")))
        return _Shown(None, text) if part.mime_type == "text/html" else _Shown(text, None)


def _file(node: Node, part: Part) -> Attachment:
    return Attachment(
        part.filename[-MAX_FILENAME_CHARS:],
        part.mime_type if _WRITABLE_TYPE.match(part.mime_type) else "application/octet-stream",
        node.content(),
        _content_id(part.content_id),
        node.file_parameters,
    )


def _joined(pieces: list[_Shown]) -> _Shown:
    text = "\n".join(html_to_text(html or "") if text is None else text for text, html in pieces)
    if all(html is None for _, html in pieces):
        return _Shown(text, None)
    return _Shown(text, "\n".join(html or mirror_as_html(text or "") for text, html in pieces))


def _content_id(value: str) -> str:
    return _NOT_IN_CONTENT_IDS.sub("", value)[:900]


def _first(ids: Sequence[str]) -> str:
    return ids[0] if ids else ""
