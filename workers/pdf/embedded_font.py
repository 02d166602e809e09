"""One font inside a PDF, with only the glyphs that were used."""

import hashlib
import re
from itertools import islice
from pathlib import Path

import uharfbuzz as hb
from fontTools.ttLib import TTFont

from workers.pdf import typefaces
from workers.pdf.file import File
from workers.pdf.objects import Text, operands, pdf
from workers.pdf.shaping import Cluster

CAPITAL = 0.66
"""The height of a capital letter, as a share of the font size. Lines are placed by it."""


class EmbeddedFont:
    def __init__(self, file: File, path: Path, name: str) -> None:
        self.name, self.reference = name, file.add({})
        self._file = file
        self._shaper = typefaces.load(path)
        self._font = font = TTFont(path, fontNumber=0, lazy=True)
        self._scale = 1000 / font["head"].unitsPerEm
        self._is_cff = "CFF " in font
        self._has_cids = self._is_cff and hasattr(font["CFF "].cff.topDictIndex[0], "ROS")
        self._codes: dict[int, int] = {}
        """By glyph id."""
        self._texts: dict[int, str] = {}
        """What a copy of each code gives."""

    def show(self, cluster: Cluster, size: float) -> str:
        """The commands that draw it, and move on by its width."""
        commands = ""
        for glyph in cluster.glyphs:
            code = f"<{self._code(glyph.id):04x}>"
            back = round(self._width(glyph.id) + glyph.x_offset - glyph.advance, 2)
            before = operands(-glyph.x_offset) if glyph.x_offset else ""
            shown = f"[{before} {code} {operands(back) if back else ''}] TJ "
            rise = operands(glyph.y_offset * size / 1000)
            commands += f"{rise} Ts {shown}0 Ts " if glyph.y_offset else shown
        first, *others = cluster.glyphs
        if (
            not others
            and self._texts.setdefault(self._code(first.id), cluster.text) == cluster.text
        ):
            return commands
        # A glyph alone does not say which characters these are. ISO 32000-1, 14.9.4.
        actual = cluster.text.encode("utf-16-be").hex()
        return f"/Span <</ActualText <feff{actual}>>> BDC {commands}EMC "

    def embed(self) -> None:
        file, font = self._file, self._font
        by_code = sorted((code, id) for id, code in self._codes.items())
        widths = [item for code, id in by_code for item in (code, [self._width(id)])]
        tag = "".join(chr(65 + b % 26) for b in hashlib.sha256(repr(by_code).encode()).digest()[:6])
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
            "/ToUnicode": file.add_stream(_to_unicode(self._texts)),
        }
        self.reference.get_object().update(pdf(whole))
        font.close()

    def _code(self, glyph_id: int) -> int:
        if glyph_id not in self._codes:
            is_named = self._has_cids and glyph_id
            self._codes[glyph_id] = (
                int(self._font.getGlyphName(glyph_id)[3:]) if is_named else glyph_id
            )
        return self._codes[glyph_id]

    def _width(self, glyph_id: int) -> float:
        return float(self._shaper.get_glyph_h_advance(glyph_id) * self._scale)

    def _subset(self) -> bytes:
        wanted = hb.SubsetInput()
        wanted.glyph_set.update(set(self._codes))
        wanted.flags = hb.SubsetFlags.RETAIN_GIDS | hb.SubsetFlags.NO_HINTING
        layout = (b"GSUB", b"GPOS", b"GDEF", b"BASE", b"MATH")
        wanted.drop_table_tag_set.update(set(map(int.from_bytes, layout)))
        return bytes(hb.subset(self._shaper.face, wanted).blob.data)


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
