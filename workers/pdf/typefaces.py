"""Font files: the built-in one, and those on this machine for the scripts that it lacks."""

import os
import re
import unicodedata
from functools import cache
from pathlib import Path

import uharfbuzz as hb

BUILT_IN = Path(__file__).with_name("fonts") / "SourceSans3-Regular.ttf"
"""Adobe's release 3.052, unchanged. Its licence lies beside it."""

_FOLDERS = (
    *("~/.local/share/fonts", "~/.fonts", "/usr/local/share/fonts", "/usr/share/fonts"),
    *("~/Library/Fonts", "/Library/Fonts", "/System/Library/Fonts"),
    "%SYSTEMROOT%/Fonts",
)
_STYLED = re.compile("bold|italic|oblique|light|thin|black|medium|condensed|mono|display|kufi")
# Joiners and variation selectors choose among other characters' glyphs, and need none themselves.
_INVISIBLE = re.compile("[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_NOT_EMBEDDABLE = 0x0002 | 0x0100 | 0x0200
"""In OS/2 fsType: restricted, no subsetting, bitmaps only. OpenType, "OS/2 table"."""


@cache
def load(path: Path) -> hb.Font:
    """Of a collection, the first font."""
    return hb.Font(_face(path))


def is_usable(path: Path) -> bool:
    return bool(_characters(path))


def first_with(text: str, preferred: Path) -> Path | None:
    """The first font that has every character of `text`."""
    wanted = [ord(c) for c in set(_INVISIBLE.sub("", text))]

    def has_all(path: Path) -> bool:
        return all(point in _characters(path) for point in wanted)

    kinds = set(map(unicodedata.category, text))
    if kinds & {"Cc", "Cn"}:
        return None
    if found := next(filter(has_all, (preferred, BUILT_IN)), None):
        return found
    # A private-use character is something else in each font.
    if "Co" in kinds:
        return None
    return next((path for path in _installed() if has_all(path) and _may_embed(path)), None)


def _face(path: Path) -> hb.Face:
    return hb.Face(hb.Blob.from_file_path(path))


@cache
def _characters(path: Path) -> "hb.Set | frozenset[int]":
    """Empty unless the file has outlines that a PDF can hold. The file is not kept in memory."""
    try:
        face = _face(path)
    except hb.HarfBuzzError:
        return frozenset()
    tables = set(face.table_tags)
    is_coloured = tables & {"CBDT", "sbix", "COLR"}
    return face.unicodes if tables & {"glyf", "CFF "} and not is_coloured else frozenset()


@cache
def _may_embed(path: Path) -> bool:
    return not int.from_bytes(_face(path).reference_table("OS/2").data[8:10]) & _NOT_EMBEDDABLE


@cache
def _installed() -> list[Path]:
    """Plain sans-serif fonts first, as they match the built-in one."""
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in _FOLDERS)
    found = (
        Path(parent, name)
        for folder in folders
        if folder.is_absolute()
        for parent, _, names in os.walk(folder)
        for name in names
        # macOS's LastResort claims every character, and draws a box for each.
        if name.lower().endswith((".ttf", ".otf", ".ttc")) and "LastResort" not in name
    )

    def rank(path: Path) -> tuple[bool, bool, bool, str]:
        name = path.name.lower()
        return bool(_STYLED.search(name)), "noto" not in name, "sans" not in name, name

    return sorted(found, key=rank)
