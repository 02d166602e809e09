"""One stored message. Whatever needs its bytes is worked out on first use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message

from mailpane.simulator import mime

Raw = bytes | Callable[[], bytes]
Position = tuple[int, str]
"""Time received, then id: the order of every listing."""


def words(text: str) -> str:
    """Whole words in one case, with a space on each side, so that a phrase is a substring."""
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


@dataclass(slots=True, eq=False)
class StoredMessage:
    id: str
    thread_id: str
    position: Position
    labels: frozenset[str]
    history_id: int
    source: Raw
    known_size: int | None = None
    is_scheduled: bool = False
    _snippet: str | None = None
    _words: dict[str, str] | None = None

    @property
    def received_ms(self) -> int:
        return self.position[0]

    def raw(self) -> bytes:
        raw = self.source() if callable(self.source) else self.source
        if self.known_size is None:
            self.known_size = len(raw)
        return raw

    def size(self) -> int:
        return len(self.raw()) if self.known_size is None else self.known_size

    def headers(self) -> Message:
        return mime.parse_headers(self.raw())

    def snippet(self, raw: bytes | None = None) -> str:
        if self._snippet is None:
            self._snippet = mime.snippet(mime.parse(raw or self.raw()))
        return self._snippet

    def words(self, field: str) -> str:
        """The words of a header, of the file names ("filename") or of everything ("")."""
        if self._words is None:
            self._words = {}
        if field not in self._words:
            self._words[field] = "|".join(map(words, self._texts(field)))
        return self._words[field]

    def _texts(self, field: str) -> list[str]:
        if field not in ("", "filename"):
            return [mime.header(self.headers(), field)]
        message = mime.parse(self.raw())
        names = [name for _, part in mime.walk(message) if (name := mime.filename(part))]
        if field:
            return names
        shown = [mime.header(message, name) for name in ("from", "to", "cc", "bcc", "subject")]
        return [*shown, *names, *mime.texts(message)]
