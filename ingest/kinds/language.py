"""Whether a text is in one of the languages that the rules for asks know."""

import re

from ingest.kinds.phrases import Tokens

_COMMON_WORDS = [
    Tokens(words).words
    for words in (
        """the and of to is are was you your for with this that have has it we i my our will be on
        in at not from as can would please thanks thank here there a an by or all see me if been
        new through attached about no yes ok so but do get just up out
        yesterday today tomorrow now again via sent paid done got good great fine next last week
        time home work call back still looks sounds going about around""",
        "der die das und ist nicht ich sie wir mit für ein eine zu den dem auf du dir mir im danke",
        "le la les et est pas je vous nous pour une un des du que avec dans ce merci sur tu au de",
        "el la los las y es no que para una un con por del te gracias en su lo muy está de se",
        "il la e è non che per una un con di del ti grazie sono ho le mi si ci questo della",
        "de het een en is niet ik je we voor met van dat op zijn bedankt te ook naar heb",
        "o os as e é não que para uma um com por do da obrigado obrigada em você está de",
        "i w na nie się to jest że z do dla jak dziękuję czy mam ale po od",
        "och att det är inte jag vi för med på en som har till tack av du om",
        "и в не на что я мы вы с это по для как спасибо у за все к",
    )
]
_KNOWN_LETTERS = (
    "a-zß-åç-ïñ-öù-üÿœąćęłńóśźżа-яё"
    r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef々ªºµ"
)
_OTHER_LETTER = re.compile(rf"[^\W\d_{_KNOWN_LETTERS}]")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_ENGLISH_ENDINGS = ("ed", "ing", "ly", "tion", "ght", "ould")
_FEWEST_WORDS = 4
_WORDS_PER_COMMON_WORD = 10


def is_unknown_language(text: str, tokens: Tokens) -> bool:
    """Names, figures and a few words alone tell nothing, and count as known."""
    best = max(len(common & tokens.words) for common in _COMMON_WORDS)
    if tokens.ascii and best >= 5:
        return False
    words = [word for word in text.split(None, 40)[:40] if word[0].isalpha()]
    words = [word for word in words if not word[0].isupper() and "@" not in word]
    best += sum(word.endswith(_ENGLISH_ENDINGS) for word in words) // 2
    if not tokens.ascii:
        if sum(bool(_OTHER_LETTER.search(word.lower())) for word in words) * 10 > len(words):
            return True
        if _UNSPACED.search(text):
            return False
    return len(words) >= _FEWEST_WORDS and best * _WORDS_PER_COMMON_WORD < len(words)
