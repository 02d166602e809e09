"""The languages whose words a relevance search matches by stem, and the words that it ignores."""

import os
import re
import threading
from collections.abc import Iterable

from Stemmer import Stemmer

from index.search.folding import split

ENGLISH = "english"

# The first three of each are so common that a message with all of them shows the language in use.
_STOP_WORDS = {
    ENGLISH: """the and that a about after again all also am an any anyone are as at be been before
        being but by can could d did didn do does doesn don for from get got had has have he her
        him his how i if in into is it its ll m many me much my no not of on or our out re s she
        should so some someone t than their them then there these they this those to up us ve was
        we were what when where which who whom whose why will with would you your""",
    "german": """und die der aber als am an auch auf aus bei bis da das dass dem den des du ein
        eine einem einen einer er es für hat hatte haben ich ihr im in ist mein meine mich mir mit
        nach nicht noch oder sein sich sie sind um uns vom von vor wann war warum was welche
        welcher wer wie wir wird wo wurde zu zum zur über""",
    "french": """les pour est a à au aux avec ce ces cette comment combien d dans de des du elle en
        et il j je l la le leur m ma me mes mon ne nous on ou où par pas pourquoi qu quand que quel
        quelle qui quoi s sa se son sont sur un une vous été était""",
    "spanish": """que los para a al como con cual cuando cuanto de del donde el ella en es esta
        este fue ha la las le lo me mi no o por quien se sobre son su un una y yo""",
    "portuguese": """que não uma a ao as com como da das de do dos e ela ele em era essa esse eu
        foi me meu minha na no o onde os ou para por qual quando quanto quem se sobre um""",
    "italian": """che per della a al alla chi come con cosa da dei del di dove e era gli ha i il in
        io l la le lo mi mia mio nel non o perché quale quando quanto si sono su un una""",
    "dutch": """het een niet aan als bij dat de die dit door en er had heb heeft hij hoe hoeveel ik
        in is je me met mijn naar of om op over te van voor waar wanneer was wat we welke wie
        zijn""",
    "swedish": """och att inte av de den det du en ett för har hur i jag med min när om på som till
        vad var vem är""",
    "polish": """się nie jest a co czy dla do gdzie i ile jak kiedy kto mi mój na o od po to w z za
        że""",
    "russian": """и не что а был была было бы в во вы где для до же за из или к как какой когда кто
        ли мне мой мы на но о об он она они от по почему про с сколько то у это я""",
}
STOP_WORDS = {name: frozenset(split(words)) for name, words in _STOP_WORDS.items()}
SIGNS = {name: split(words)[:3] for name, words in _STOP_WORDS.items() if name != ENGLISH}

GREETINGS = """hi hello hey dear thanks hallo liebe lieber moin bonjour salut cher chere hola
    ciao ola hoi beste hej""".split()
"""Folded words that stand before a name at the start of a message."""

_SHORTEST_PREFIX = 3
# Folding has made й into и, and Russian endings need it back.
_SHORT_I = re.compile("(?<=[аеиоуыюя])и$")


class _Stemmers(threading.local):
    def __init__(self) -> None:
        self.of = {name: Stemmer(name, 0) for name in _STOP_WORDS}


_stemmers = _Stemmers()


def stems(word: str, languages: Iterable[str]) -> set[tuple[str, str]]:
    """Two folded words are forms of one if they share any of these."""
    spelt = word if word.isascii() else _SHORT_I.sub("й", word)
    return {
        (name, _stemmers.of[name].stemWord(spelt))
        for name in languages
        if word.isascii() != (name == "russian")
    }


def prefix_of_forms(word: str, languages: Iterable[str]) -> str | None:
    """What its other forms begin with. None if only the word itself is looked for."""
    if len(word) < _SHORTEST_PREFIX or not word.isalpha():
        return None
    prefix = os.path.commonprefix([word, *(stem for _, stem in stems(word, languages))])  # noqa: RUF071
    # An ending can take the place of a last vowel, as in "making" and "copies".
    return word[: max(len(prefix.removesuffix("e").removesuffix("y")), _SHORTEST_PREFIX)]
