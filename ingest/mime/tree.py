"""Where each MIME part lies in a message.

Boundaries are found here, not by the mail parser, so that limits apply before any work is done
and one damaged part cannot cost the others.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from ingest.mime import wrappers
from ingest.mime.headers import Headers, first_fields, message_start, read_head
from ingest.mime.limits import (
    MAX_DEPTH,
    MAX_HEAD_BYTES,
    MAX_HEADER_BYTES,
    MAX_HEADERS,
    MAX_MESSAGE_BYTES,
    MAX_PARTS,
)
from ingest.mime.transfer import decode_transfer

ATTACHED_MAIL = ("message/rfc822", "message/global")

_MIME_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_PARAMETER = re.compile(r'[;\s]([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^;\s]++))')
_UUENCODE_BEGINS = re.compile(rb"begin [0-7]{3}")
_BLANK_BYTES = 8
_LINE_END = re.compile(rb"(--)?[ \t]{0,200}+(?:\r?\n|\r?\Z)")


@dataclass(slots=True)
class Node:
    part_id: str
    mime_type: str
    headers: Headers
    fields: dict[str, str]
    """The first value of each header, by lower-case name."""
    parameters: dict[str, str]
    source: bytes
    start: int
    end: int
    children: list["Node"] = field(default_factory=list)

    @property
    def encoding(self) -> str:
        return self.fields.get("content-transfer-encoding", "").strip('"; ').lower()

    @property
    def file_parameters(self) -> tuple[tuple[str, str], ...]:
        """The headers that are needed to decode its content."""
        return tuple(pair for pair in self.parameters.items() if pair[0] in ("charset", "method"))

    def content(self) -> bytes:
        return decode_transfer(self.source[self.start : self.end], self.encoding)


class Tree:
    """The parts of a message, as far as the limits reach."""

    def __init__(self, raw: bytes, *, unwrap: bool = True) -> None:
        """Without `unwrap`, a part that `wrappers` could open stays as its author wrote it."""
        self.problem = ""
        self._unwraps = unwrap
        self._has_text = False
        self._parts = 0
        self._head_bytes = 0
        self._decoded_bytes = 0
        if len(raw) > MAX_MESSAGE_BYTES:
            self.problem = f"The message is larger than {MAX_MESSAGE_BYTES // 10**6} MB."
        self.too_large = bool(self.problem)
        self.root = self._node(raw, message_start(raw, 0, len(raw)), len(raw), "", 0)

    def _node(
        self,
        raw: bytes,
        start: int,
        end: int,
        part_id: str,
        depth: int,
        default: str = "text/plain",
    ) -> Node:
        head = read_head(raw, start, end)
        self._parts += 1
        self._head_bytes += head.end - start
        if head.cut:
            self._note(
                f"The headers pass a limit: {MAX_HEADERS:,} of them, {MAX_HEADER_BYTES:,} bytes"
                f" in one, or {MAX_HEAD_BYTES:,} in all."
            )
        fields = first_fields(head.headers)
        mime_type, parameters = _type_of(fields.get("content-type", ""), default)
        node = Node(part_id, mime_type, head.headers, fields, parameters, raw, head.end, end)
        if self.too_large:
            return node
        if not (mime_type.startswith("multipart/") or mime_type in ATTACHED_MAIL):
            if self._unwraps and depth < MAX_DEPTH:
                self._unwrap(node, depth)
            return node
        if depth == MAX_DEPTH:
            self._note(f"Parts are nested more than {MAX_DEPTH} deep.")
        elif mime_type in ATTACHED_MAIL:
            self._open_mail(node, depth)
        else:
            self._open_multipart(node, depth)
        return node

    def _unwrap(self, node: Node, depth: int) -> None:
        """A wrapper becomes a multipart of what it holds."""
        kind, pieces = node.mime_type, []
        if kind in wrappers.SIGNED:
            self._decoded_bytes += node.end - node.start
            is_within = self._decoded_bytes <= MAX_MESSAGE_BYTES and self._has_room()
            if is_within and (inner := wrappers.signed_content(node.content())):
                node.children.append(self._node(inner, 0, len(inner), _child_id(node), depth + 1))
        elif kind in wrappers.TNEF or node.parameters.get("name", "").lower() == "winmail.dat":
            pieces = wrappers.tnef_pieces(node.content(), with_text=not self._has_text)
        elif kind.startswith("text/") and "name" not in node.parameters:
            self._has_text |= node.end - node.start > _BLANK_BYTES
            is_file = node.fields.get("content-disposition", "").lower().startswith("attachment")
            if kind == "text/plain" and not is_file and _may_hold_uuencoded(node):
                pieces = wrappers.uuencoded_pieces(
                    node.content(), node.fields.get("content-type", kind)
                )
        for content_type, filename, data in pieces:
            if self._has_room():
                self._parts += 1
                disposition = f"attachment; filename*=utf-8''{quote(filename, errors='replace')}"
                fields = {"content-disposition": disposition} if filename else {}
                kind, parameters = _type_of(content_type, "text/plain")
                child = Node(_child_id(node), kind, [], fields, parameters, data, 0, len(data))
                node.children.append(child)
        if node.children:
            node.mime_type = "multipart/mixed"

    def _open_mail(self, node: Node, depth: int) -> None:
        raw, start, end = node.source, node.start, node.end
        if node.encoding in ("base64", "quoted-printable"):
            self._decoded_bytes += end - start
            if self._decoded_bytes > MAX_MESSAGE_BYTES:
                self._note(f"Attached mail comes to more than {MAX_MESSAGE_BYTES // 10**6} MB.")
                return
            raw = node.content()
            start, end = 0, len(raw)
        if self._has_room():
            start = message_start(raw, start, end)
            node.children.append(self._node(raw, start, end, _child_id(node), depth + 1))

    def _open_multipart(self, node: Node, depth: int) -> None:
        default = "message/rfc822" if node.mime_type == "multipart/digest" else "text/plain"
        for start, end in _spans(node):
            if not self._has_room():
                return
            child = self._node(node.source, start, end, _child_id(node), depth + 1, default)
            node.children.append(child)
        if not node.children:
            # The boundary never occurs, so the content is shown as text.
            node.mime_type = "text/plain"

    def _has_room(self) -> bool:
        if self._parts >= MAX_PARTS:
            self._note(f"The message has more than {MAX_PARTS:,} parts.")
        elif self._head_bytes > MAX_HEAD_BYTES and self._parts > 1:
            self._note(f"The headers come to more than {MAX_HEAD_BYTES:,} bytes.")
        else:
            return True
        return False

    def _note(self, problem: str) -> None:
        self.problem = self.problem or problem


def _type_of(content_type: str, default: str) -> tuple[str, dict[str, str]]:
    declared = _MIME_TYPE.match(content_type)
    parameters = {
        name.lower(): quoted or bare
        for name, quoted, bare in reversed(_PARAMETER.findall(content_type))
    }
    return declared[0].lower() if declared else default, parameters


def _may_hold_uuencoded(node: Node) -> bool:
    return _UUENCODE_BEGINS.search(node.source, node.start, node.end) is not None


def _child_id(parent: Node) -> str:
    number = len(parent.children)
    return f"{parent.part_id}.{number}" if parent.part_id else str(number)


def _spans(node: Node) -> Iterator[tuple[int, int]]:
    """What lies between boundary lines (RFC 2046, 5.1.1). The closing one may be missing."""
    boundary = node.parameters.get("boundary", "").rstrip()
    if not boundary:
        return
    raw, line = node.source, b"\n--" + boundary.encode()
    opened, at, near_misses = None, max(node.start - 1, 0), 0
    while (found := raw.find(line, at, node.end)) >= 0 and near_misses < 10 * MAX_PARTS:
        at = found + len(line)
        rest = _LINE_END.match(raw, at, node.end)
        if not rest:
            near_misses += 1  # An inner boundary may begin with the outer one.
            continue
        if opened is not None:
            yield opened, max(opened, found - (raw[found - 1] == 13))
        if rest[1]:
            return
        opened = rest.end()
    if opened is not None and opened < node.end:
        yield opened, node.end
