"""Measuring and drawing our text, in whichever fonts have its characters."""

import re
import unicodedata
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

from index.errors import Invalid, Unavailable
from workers.pdf import typefaces
from workers.pdf.embedded_font import EmbeddedFont
from workers.pdf.file import File
from workers.pdf.objects import operands
from workers.pdf.shaping import shape

LEADING = 1.15

_LINE_END = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_PLAIN = str.maketrans(
    dict.fromkeys("\t\u2002\u2003\u2007\u2009\u202f", " ")
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\xad\u200b\u200e\u200f\u2060\ufe0f\ufeff", "")
    # These could make text read otherwise than it is stored.
    | dict.fromkeys("\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", "")
)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text).translate(_PLAIN))


class Font:
    """The operator's font or the built-in one, with this machine's fonts for what that lacks."""

    def __init__(self, file: File, path: str | None) -> None:
        self._file = file
        self._preferred = Path(path or typefaces.BUILT_IN)
        if not typefaces.is_usable(self._preferred):
            raise Unavailable(
                "The server's MAILPANE_PDF_FONT is not a readable TrueType or OpenType font."
            )
        self._shape = cache(partial(shape, preferred=self._preferred))
        self._used: dict[Path, EmbeddedFont] = {}

    @property
    def resources(self) -> dict[str, Any]:
        """For the text that has been shown so far."""
        return {"/Font": {font.name: font.reference for font in self._used.values()}}

    def require(self, text: str) -> None:
        characters = (c for c in dict.fromkeys(text) if c != "\n")
        if lacking := [c for c in characters if not typefaces.first_with(c, self._preferred)]:
            raise Invalid(
                f"No font on this server has {_spell(lacking)}. Write it another way, or have the "
                "server's operator install one, such as Noto Sans."
            )

    def width(self, text: str) -> float:
        """At a size of one point."""
        return sum(glyph.advance for one in self._shape(text) for glyph in one.glyphs) / 1000

    def show(self, text: str, x: float, y: float, size: float) -> str:
        """The commands that draw one line, with the left end of its baseline at this point."""
        commands = f"BT {operands(x, y)} Td "
        for path, clusters in groupby(self._shape(text), lambda cluster: cluster.font):
            if path not in self._used:
                self._used[path] = EmbeddedFont(self._file, path, f"/Mailpane{len(self._used)}")
            font = self._used[path]
            commands += f"{font.name} {operands(size)} Tf "
            commands += "".join(font.show(cluster, size) for cluster in clusters)
        return commands.replace("] TJ [", " ") + "ET\n"

    def wrap(self, text: str, room: float) -> list[str]:
        """Break lines to fit `room`, which is in units of the font size."""
        lines = []
        for paragraph in text.split("\n"):
            line, used = "", 0.0
            for word in re.findall(r"[^ ]+ *| +", paragraph):
                for piece in [word] if self.width(word.rstrip()) <= room else word:
                    if line and used + self.width(piece.rstrip()) > room:
                        lines.append(line.rstrip())
                        line, used = "", 0.0
                    line, used = line + piece, used + self.width(piece)
            lines.append(line.rstrip())
        return lines

    def embed(self) -> None:
        for font in self._used.values():
            font.embed()


def _spell(characters: list[str]) -> str:
    named = [f"{c!r} (U+{ord(c):04X} {unicodedata.name(c, 'unnamed')})" for c in characters[:5]]
    return ", ".join(named) + (f" and {len(characters) - 5} more" if characters[5:] else "")
