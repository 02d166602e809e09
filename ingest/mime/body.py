"""A message's stored form (headers, part tree and text), and its attachments."""

import re
from collections.abc import Iterator

from index.records import Body, Part
from ingest.mime.charsets import decode_text
from ingest.mime.filenames import filename_of
from ingest.mime.headers import Headers
from ingest.mime.invisible import without_invisible
from ingest.mime.limits import MAX_ADDRESSES, MAX_HTML_TAGS, MAX_TEXT_CHARS
from ingest.mime.markup import is_whole_page, within_tags
from ingest.mime.tree import ATTACHED_MAIL, Node, Tree

_TOKEN = re.compile(r"[\w-]*")
_TEXT_TYPES = ("text/plain", "text/html")
CALENDAR_TYPES = ("text/calendar", "application/ics")
_LARGEST_INVITATION = 100_000
_LONGEST_SUMMARY = 5_000


def read_body(raw: bytes, *, unwrap: bool = True) -> Body:
    """Headers, the part tree and the text of body parts. Any bytes are accepted."""
    tree = Tree(raw, unwrap=unwrap)
    if tree.too_large:
        return Body(tree.root.headers, Part("", tree.root.mime_type), len(raw), tree.problem)
    builder = _PartBuilder()
    root = builder.part(tree.root)
    builder.summarize_invitation(root)
    problem = tree.problem or builder.problem or _too_many_addresses(tree.root.headers)
    return Body(tree.root.headers, root, len(raw), problem)


def _too_many_addresses(headers: Headers) -> str:
    count = sum(value.count("@") for name, value in headers if name.lower() in ("to", "cc", "bcc"))
    return (
        f"Only the first {MAX_ADDRESSES:,} addresses are listed." if count > MAX_ADDRESSES else ""
    )


def part_bytes(raw: bytes, part_id: str) -> bytes | None:
    """A part's decoded content; for attached mail, that mail. None for a multipart or no part."""
    node = nodes_of(raw).get(part_id)
    return None if node is None or node.mime_type.startswith("multipart/") else node.content()


def nodes_of(raw: bytes) -> dict[str, Node]:
    """Every part by its id, those of attached mail too. Empty for a message that is too large."""
    tree = Tree(raw)
    nodes = [] if tree.too_large else [tree.root]
    for node in nodes:
        nodes.extend(node.children)
    return {node.part_id: node for node in nodes}


def find_part(body: Body, part_id: str) -> Part | None:
    parts = walk(body.root, into_mail=True)
    return next((part for part in parts if part.part_id == part_id), None)


def attachments(body: Body) -> list[Part]:
    """Files, named inline parts and attached mail. Files inside attached mail go with that mail."""
    return files_of(body.root)


def files_of(root: Part) -> list[Part]:
    return [part for part in walk(root) if is_attachment(part)]


def is_attachment(part: Part) -> bool:
    if part.mime_type.startswith("multipart/"):
        return False
    if part.filename or part.disposition == "attachment" or part.mime_type in ATTACHED_MAIL:
        return True
    # A file without a name, unless it is a picture that the HTML shows or a delivery report.
    return not (part.content_id or part.mime_type.startswith(("text/", "message/")))


def is_enclosure(part: Part) -> bool:
    """A file that a list marks with a paper clip: not a signature, nor a logo in the HTML."""
    is_logo = (
        part.content_id and part.mime_type.startswith("image/") and part.disposition != "attachment"
    )
    return is_attachment(part) and "-signature" not in part.mime_type and not is_logo


def walk(root: Part, *, into_mail: bool = False) -> Iterator[Part]:
    parts = [root]
    while parts:
        part = parts.pop()
        yield part
        if into_mail or part.mime_type not in ATTACHED_MAIL:
            parts += reversed(part.children)


class _PartBuilder:
    """Turns nodes into stored parts, within one message's allowance of text."""

    def __init__(self) -> None:
        self.problem = ""
        self._chars = MAX_TEXT_CHARS
        self._tags = MAX_HTML_TAGS
        self._calendars: dict[str, Node] = {}

    def part(self, node: Node) -> Part:
        part = Part(node.part_id, node.mime_type)
        part.children = [self.part(child) for child in node.children]
        if node.mime_type.startswith("multipart/"):
            return part
        disposition = node.fields.get("content-disposition", "")
        if disposition and (token := _TOKEN.match(disposition)):
            part.disposition = token[0].lower()
        part.filename = filename_of(node.fields.get("content-type", ""), disposition)
        part.content_id = node.fields.get("content-id", "").strip("<> ")
        if node.children:
            part.headers = node.children[0].headers
        content = node.content()
        part.size = len(content)
        # Text without a file name is shown, whatever its disposition says.
        if node.mime_type in _TEXT_TYPES and (
            part.disposition != "attachment" or not part.filename
        ):
            part.text = self._text(node, content)
        elif node.mime_type in CALENDAR_TYPES and part.size <= _LARGEST_INVITATION:
            self._calendars[part.part_id] = node
        return part

    def summarize_invitation(self, root: Part) -> None:
        """Outlook writes an event's time and place nowhere but in its calendar part."""
        if not self._calendars:
            return
        from ingest.mime.calendars import calendar_text

        parts = list(walk(root))
        if part := next((one for one in parts if one.part_id in self._calendars), None):
            node = self._calendars[part.part_id]
            text = decode_text(node.content(), node.parameters.get("charset", ""))
            # The description repeats the message's text, if it has any.
            has_text = any((one.text or "").strip() for one in parts)
            summary = calendar_text(text, with_description=not has_text)
            part.summary = without_invisible(summary[:_LONGEST_SUMMARY])

    def _text(self, node: Node, content: bytes) -> str:
        is_html = node.mime_type == "text/html"
        text = decode_text(content, node.parameters.get("charset", ""))
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if len(text) > self._chars:
            text = text[: self._chars]
            self.problem = f"The text is cut at {MAX_TEXT_CHARS:,} characters."
        self._chars -= len(text)
        if is_html or is_whole_page(text):
            if (tags := text.count("<")) > self._tags:
                text = within_tags(text, self._tags)
                self.problem = f"The HTML is cut at {MAX_HTML_TAGS:,} tags."
            self._tags = max(self._tags - tags, 0)
        elif node.parameters.get("format", "").lower() == "flowed":
            text = _unflow(text, node.parameters.get("delsp", "").lower() == "yes")
        return text


def _unflow(text: str, delete_space: bool) -> str:
    """Join the lines that the sender's program wrapped (RFC 3676, 4.1)."""
    pieces: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth = len(line) - len(words)
        words = words.removeprefix(" ")
        if depth != open_depth or words == "-- ":
            pieces.append("\n" + ">" * depth + " " if depth else "\n")
        flows = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if flows and delete_space else words)
        open_depth = depth if flows else None
    return "".join(pieces)[1:]


def is_inline_image(part: Part) -> bool:
    return bool(part.content_id) and part.mime_type.startswith("image/")
