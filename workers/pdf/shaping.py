"""From a line of text to placed glyphs: direction, choice of font, and joined letters."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import uharfbuzz as hb
from bidi import algorithm as bidi
from fontTools.unicodedata import script

from workers.pdf import typefaces

_COMMON, _INHERITED = "Zyyy", "Zinh"


class Glyph(NamedTuple):
    """Lengths are in thousandths of the font size."""

    id: int
    advance: float
    x_offset: float
    y_offset: float


class Cluster(NamedTuple):
    """Characters, and the glyphs that draw them together."""

    font: Path
    text: str
    glyphs: list[Glyph]


class _Letter(NamedTuple):
    place: int
    level: int
    """Odd where the text runs right to left."""
    script: str


def shape(line: str, preferred: Path) -> list[Cluster]:
    """From left to right."""
    clusters: list[Cluster] = []
    for (level, _), letters in groupby(_left_to_right(line), lambda one: (one.level, one.script)):
        places = [one.place for one in letters]
        runs = list(_by_font(line[min(places) : max(places) + 1], preferred))
        for font, text in reversed(runs) if level % 2 else runs:
            clusters += _shape_run(font, text, "rtl" if level % 2 else "ltr", line)
    return clusters


def _left_to_right(line: str) -> list[_Letter]:
    scripts: list[str] = []
    for character in line:
        own = script(character)
        # Such as a vowel mark, or the stroke that lengthens an Arabic word.
        is_part_of_word = own == _INHERITED or (own == _COMMON and character.isalpha())
        scripts.append(scripts[-1] if is_part_of_word and scripts else own)
    return [_Letter(place, level, scripts[place]) for place, level in _levels(line)]


def _levels(line: str) -> list[tuple[int, int]]:
    """Each character's place and level, in the order of display. Unicode Standard Annex 9.

    The library's one-call form gives only a string, and shaping needs the levels.
    """
    kinds = list(map(unicodedata.bidirectional, line))
    if not {"R", "AL", "AN"}.intersection(kinds):
        return [(place, 0) for place in range(len(line))]
    storage, base = bidi.get_empty_storage(), bidi.get_base_level(line)
    storage |= {"base_level": base, "base_dir": "LR"[base]}
    # The algorithm drops joiners, which Persian needs. As marks they go with the letter before.
    marked = "".join("\u0300" if kind == "BN" else c for c, kind in zip(line, kinds, strict=True))
    bidi.get_embedding_levels(marked, storage)
    for place, character in enumerate(storage["chars"]):
        character["place"] = place
    for step in (
        bidi.explicit_embed_and_overrides,
        bidi.resolve_weak_types,
        bidi.resolve_neutral_types,
        bidi.resolve_implicit_levels,
        bidi.reorder_resolved_levels,
    ):
        step(storage, False)
    return [(character["place"], character["level"]) for character in storage["chars"]]


def _by_font(word: str, preferred: Path) -> Iterator[tuple[Path, str]]:
    """Letters join only within one font, so a word is split only if no font has all of it."""
    if font := typefaces.first_with(word, preferred):
        yield font, word
        return
    for font, part in groupby(word, lambda c: typefaces.first_with(c, preferred)):
        yield font or preferred, "".join(part)


def _shape_run(path: Path, text: str, direction: str, line: str) -> list[Cluster]:
    font, buffer = typefaces.load(path), hb.Buffer()
    buffer.add_codepoints([ord(c) for c in text])
    buffer.direction = direction
    buffer.language = _han_language(line) if script(text[0]) == "Hani" else "und"
    buffer.flags = hb.BufferFlags.REMOVE_DEFAULT_IGNORABLES
    buffer.guess_segment_properties()
    # Optional ligatures, such as fi, would only make the text harder to search.
    hb.shape(font, buffer, {"liga": False})
    scale = 1000 / font.face.upem
    glyphs: dict[int, list[Glyph]] = {}
    for info, at in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True):
        glyph = Glyph(
            info.codepoint, at.x_advance * scale, at.x_offset * scale, at.y_offset * scale
        )
        glyphs.setdefault(info.cluster, []).append(glyph)
    starts = sorted(glyphs)
    ends = dict(zip(starts, [*starts[1:], len(text)], strict=False))
    return [Cluster(path, text[start : ends[start]], its) for start, its in glyphs.items()]


def _han_language(line: str) -> str:
    """Some Han characters have a form for each country. The line's other characters hint at it."""
    east_asian = "".join(c for c in line if script(c) in ("Hani", "Hira", "Kana", "Hang"))
    if {"Hira", "Kana"}.intersection(map(script, east_asian)):
        return "ja"
    for encoding, language in (("cp932", "ja"), ("gb2312", "zh-Hans"), ("big5", "zh-Hant")):
        with suppress(UnicodeEncodeError):
            east_asian.encode(encoding)
            return language
    return "und"
