"""The font that all our text is drawn in, embedded with only the glyphs that were used."""

import hashlib
import re
import unicodedata
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from fontTools.ttLib import TTFont, TTLibError

from index.errors import Invalid, Unavailable
from workers.pdf.file import File
from workers.pdf.objects import Text, operands, pdf

BUILT_IN = Path(__file__).with_name("fonts") / "SourceSans3-Regular.ttf"
"""Adobe's release 3.052, unchanged. Its licence lies beside it."""
NAME = "/Mailpane"
CAPITAL = 0.66
"""The height of a capital letter, as a share of the font size. Lines are placed by it."""
LEADING = 1.15

_LINE_END = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_PLAIN = str.maketrans(
    dict.fromkeys("\t\u2002\u2003\u2007\u2009\u202f", " ")
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\xad\u200b\u200e\u200f\u2060\ufe0f\ufeff", "")
)
# From Devanagari to Sinhala; Tibetan and Myanmar; Khmer and Mongolian.
_SHAPED = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u18af]")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text).translate(_PLAIN))


class Font:
    def __init__(self, file: File, path: str | None) -> None:
        self._file = file
        try:
            self._font = font = TTFont(path or BUILT_IN, fontNumber=0, recalcBBoxes=False)
            self._names: dict[int, str] = font.getBestCmap() or {}
            self._scale = 1000 / font["head"].unitsPerEm
        except (OSError, TTLibError, KeyError):
            raise Unavailable(
                "The server's MAILPANE_PDF_FONT is not a readable TrueType or OpenType font."
            ) from None
        self._is_cff = "CFF " in font
        self._has_cids = self._is_cff and hasattr(font["CFF "].cff.topDictIndex[0], "ROS")
        self._used: dict[str, int] = {}
        self._reference: Any = None

    @property
    def resources(self) -> dict[str, Any]:
        self._reference = self._reference or self._file.add({})
        return {"/Font": {NAME: self._reference}}

    def require(self, text: str) -> None:
        characters = [c for c in dict.fromkeys(text) if c != "\n"]
        if lacking := [c for c in characters if ord(c) not in self._names or c < " "]:
            raise Invalid(
                f"The font has no {_spell(lacking)}. Write it another way, or have the server's "
                "operator set MAILPANE_PDF_FONT to a font that has it."
            )
        if shaped := [
            c for c in characters if unicodedata.bidirectional(c) in ("R", "AL") or _SHAPED.match(c)
        ]:
            raise Invalid(
                f"{_spell(shaped)} cannot be drawn: scripts that run right to left or join "
                "their letters are not supported."
            )

    def width(self, text: str) -> float:
        """At a size of one point."""
        metrics = self._font["hmtx"]
        return float(sum(metrics[self._names[ord(c)]][0] for c in text) * self._scale / 1000)

    def show(self, text: str, x: float, y: float, size: float) -> str:
        """The commands that draw one line from this point of its baseline."""
        for character in set(text) - self._used.keys():
            glyph = self._names[ord(character)]
            code = int(glyph[3:]) if self._has_cids else self._font.getGlyphID(glyph)
            self._used[character] = code
        codes = "".join(f"{self._used[character]:04x}" for character in text)
        return f"BT {NAME} {operands(size)} Tf {operands(x, y)} Td <{codes}> Tj ET\n"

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
        if self._reference is None:
            return
        file, font = self._file, self._font
        # Where two characters share a glyph, the lower one is what a copy of the text gives.
        letters = {code: c for c, code in sorted(self._used.items(), reverse=True)}
        widths = [item for k, c in sorted(letters.items()) for item in (k, [self.width(c) * 1000])]
        tag = "".join(chr(65 + b % 26) for b in hashlib.sha256(repr(letters).encode()).digest()[:6])
        name = f"/{tag}+{re.sub('[^A-Za-z0-9-]', '', font['name'].getDebugName(6) or 'Font')}"
        head, hhea = font["head"], font["hhea"]
        descriptor = {
            "/Type": "/FontDescriptor",
            "/FontName": name,
            "/Flags": 4,
            "/FontBBox": [n * self._scale for n in (head.xMin, head.yMin, head.xMax, head.yMax)],
            "/ItalicAngle": 0,
            "/Ascent": hhea.ascent * self._scale,
            "/Descent": hhea.descent * self._scale,
            "/CapHeight": CAPITAL * 1000,
            "/StemV": 80,
        }
        system = {"/Registry": Text("Adobe"), "/Ordering": Text("Identity"), "/Supplement": 0}
        glyphs = {"/Type": "/Font", "/BaseFont": name, "/CIDSystemInfo": system, "/W": widths}
        program = self._subset()
        if self._is_cff:
            descriptor["/FontFile3"] = file.add_stream(program, {"/Subtype": "/OpenType"})
            glyphs["/Subtype"] = "/CIDFontType0"
        else:
            descriptor["/FontFile2"] = file.add_stream(program, {"/Length1": len(program)})
            glyphs |= {"/Subtype": "/CIDFontType2", "/CIDToGIDMap": "/Identity"}
        whole = {
            "/Type": "/Font",
            "/Subtype": "/Type0",
            "/BaseFont": name,
            "/Encoding": "/Identity-H",
            "/DescendantFonts": [file.add(glyphs | {"/FontDescriptor": file.add(descriptor)})],
            "/ToUnicode": file.add_stream(_to_unicode(letters)),
        }
        self._reference.get_object().update(pdf(whole))

    def _subset(self) -> bytes:
        from fontTools import subset

        options = subset.Options(retain_gids=True, hinting=False, layout_features=[])
        # Before the subsetter sees them: it would spend most of a job's time reading these.
        for table in {"GSUB", "GPOS", "GDEF", "BASE", "kern"} & set(self._font.keys()):
            del self._font[table]
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=map(ord, self._used))
        subsetter.subset(self._font)
        program = BytesIO()
        self._font.save(program)
        return program.getvalue()


def _spell(characters: list[str]) -> str:
    named = [f"{c!r} (U+{ord(c):04X} {unicodedata.name(c, 'unnamed')})" for c in characters[:5]]
    return ", ".join(named) + (f" and {len(characters) - 5} more" if characters[5:] else "")


def _to_unicode(letters: dict[int, str]) -> bytes:
    pairs = (f"<{code:04x}> <{c.encode('utf-16-be').hex()}>\n" for code, c in letters.items())
    blocks = ""
    while block := list(islice(pairs, 100)):
        blocks += f"{len(block)} beginbfchar\n{''.join(block)}endbfchar\n"
    return (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def\n"
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
        f"1 begincodespacerange <0000> <ffff> endcodespacerange\n{blocks}"
        "endcmap CMapName currentdict /CMap defineresource pop end end"
    ).encode()
