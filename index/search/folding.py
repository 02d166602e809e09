"""Text in the form in which it is compared: without case or accents, and cut into words.

FTS5's `ascii` tokenizer lowers and splits ASCII, and takes any other character for a letter. So
ASCII is left alone here, and the rest is rewritten until that tokenizer is right about it.

This is part of the stored format: the word index forgets a message by being given its words again.
"""

import re
import unicodedata

_NOT_ASCII = re.compile(r"[^\x00-\x7f][^A-Za-z0-9]*")
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\x7f]+")

# Kana and Hangul are compared composed. Normalising a whole text instead would take quadratic
# time on a long run of combining marks.
_IN_PIECES = re.compile(
    "[\u3041-\u30fe\uff66-\uff9d][\u3099\u309a\uff9e\uff9f]|[\u1100-\u11ff]{2,}"
)
_IGNORED = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4"  # Arabic vowels, tatweel
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\U0001f3fb-\U0001f3ff]"  # variants, skin tones
)
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf"  # Thai to Myanmar, Khmer, Tai
    "\u1b00-\u1b7f\ua980-\ua9ff\uaa60-\uaadf"  # Balinese, Javanese, more Myanmar and Tai
    "\u2e80-\ua4cf\uf900-\ufaff\U0001b000-\U0001b16f\U00020000-\U0003ffff"  # Han, kana, Yi
    "\u1100-\u11ff\uac00-\ud7ff]"  # Korean has spaces, but joins particles to its words.
)
_EMOJI = re.compile("[\u231a-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]")
_SEPARATORS = "\u200b\u02bc"  # The zero-width space, and an apostrophe that is classed as a letter.
_STROKED = re.compile(r"LATIN SMALL LETTER (?:DOTLESS )?([A-Z])(?: WITH .*)?")
_SPELLINGS = {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "ŋ": "n", "ی": "ي", "ى": "ي", "ک": "ك"}
_NAME_GAPS = re.compile(r"[\s/-]+")


def fold(text: str) -> str:
    """The text to hand to the tokenizer."""
    return text if text.isascii() else _NOT_ASCII.sub(_fold_run, text)


def split(text: str) -> list[str]:
    """The words that the index holds for this text."""
    return _WORD.findall(fold(text).lower())


def fold_name(name: str) -> str:
    """A label's name. Its punctuation counts, but a space, `/` and `-` are all the same."""
    folded = ((char, _FOLDED[ord(char)]) for char in _composed(name))
    kept = "".join(char if plain == " " else plain.replace(" ", "") for char, plain in folded)
    return _NAME_GAPS.sub("-", kept.lower()).strip("-")


def _fold_run(run: re.Match[str]) -> str:
    return _composed(run[0]).translate(_FOLDED)


def _composed(text: str) -> str:
    return _IN_PIECES.sub(lambda pieces: unicodedata.normalize("NFKC", pieces[0]), text)


def _fold_character(char: str) -> str:
    category = unicodedata.category(char)
    if char in _SEPARATORS:
        return " "
    if category == "Cf" or _IGNORED.match(char):
        return ""
    if _EMOJI.match(char):
        return f" {char} "
    if category[0] in "PSZ" and not (category == "So" and _UNSPACED.match(char)):
        return " "
    if category in ("Cc", "Cs", "Co"):
        return " "
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", char)).casefold()
    letters = "".join(map(_plain, unicodedata.normalize("NFC", bare)))
    # A footnote mark or a fraction is no part of the word before it.
    return f" {letters} " if category == "No" else letters


def _plain(letter: str) -> str:
    if unicodedata.category(letter)[0] in "PSZ" or letter in _SEPARATORS:
        return " "
    if letter.isdecimal():
        return str(int(letter))
    if _UNSPACED.match(letter):
        # Each character is a word, so that a phrase finds any run of them.
        return f" {letter} "
    if stroked := _STROKED.fullmatch(unicodedata.name(letter, "")):
        return stroked[1].lower()
    return _SPELLINGS.get(letter, letter)


class _Folded(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        if len(self) > 30_000:
            self.clear()
        folded = self[code] = _fold_character(chr(code))
        return folded


_FOLDED = _Folded()
