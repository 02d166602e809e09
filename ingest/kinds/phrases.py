"""Looking for many phrases in a text at once. A pattern with as many branches is far slower."""

_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_WIDE_PUNCTUATION = "’‘“”„«»–—…·•¡¿\xa0"


class Tokens:
    """A text as lower-case words, without its punctuation."""

    __slots__ = ("ascii", "first", "line", "words")

    def __init__(self, text: str) -> None:
        self.ascii = text.isascii()
        if not self.ascii:
            for mark in _WIDE_PUNCTUATION:
                text = text.replace(mark, " ")
        words = text.lower().encode().translate(_LETTERS).split()
        self.first = words[0] if words else b""
        self.words = set(words)
        self.line = b" %s " % b" ".join(words)


class Phrases:
    def __init__(self, phrases: str, unspaced: str = "") -> None:
        """`phrases` has commas between them. `unspaced` is for scripts without word breaks."""
        self._by_word: dict[bytes, list[bytes]] = {}
        for phrase in phrases.split(","):
            line = Tokens(phrase).line
            self._by_word.setdefault(max(line.split(), key=len), []).append(line)
        self.words = frozenset(self._by_word)
        """A text with none of these has none of the phrases, unless they are unspaced."""
        self._unspaced = [phrase.encode() for phrase in unspaced.split()]

    def count(self, text: Tokens) -> int:
        """How many different phrases the text holds."""
        found = 0
        for word in self.words & text.words:
            for phrase in self._by_word[word]:
                found += phrase in text.line
        if not text.ascii:
            found += sum(phrase in text.line for phrase in self._unspaced)
        return found
