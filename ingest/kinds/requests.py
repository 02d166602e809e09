"""What a message asks for and what it promises: the sentences, whom they address, and by when."""

from contextlib import suppress
from datetime import UTC, datetime, time
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from index.records import NAMED_IN_TO, Nature, Trait
from ingest.kinds.asks import NO_REPLY_NEEDED, Ask, Strength, ask_in
from ingest.kinds.deadlines import day_named
from ingest.kinds.evidence import Evidence
from ingest.kinds.language import is_unknown_language
from ingest.kinds.machine_replies import is_bounce
from ingest.kinds.notices import wanted_action
from ingest.kinds.phrases import Phrases, Tokens
from ingest.kinds.promises import promises
from ingest.kinds.sentences import READ_CHARS, Sentence, sentences_of
from ingest.kinds.signs import has_boilerplate
from ingest.kinds.traits import FIRST_PERSON, is_forward, is_reply

SHOWN_CHARS = 240
_A_FEW, _A_GROUP, _EVERYONE = 6, 15, 60
"""Counts of people in To. The more there are, the more directly a sentence must ask."""
_A_NOTE, _A_LETTER = 700, 1_500
"""Lengths in characters. In a letter, a question is often one that the author goes on to answer."""
_DEADLINE = Phrases("due, deadline, no later than, at the latest, frist, spätestens, au plus tard")
_BULK = (Nature.NEWSLETTER, Nature.AUTOMATED)
_LIKELY_BULK = (Nature.LIKELY_NEWSLETTER, Nature.LIKELY_AUTOMATED)


class Requests(NamedTuple):
    traits: int = 0
    ask: str = ""
    promise: str = ""
    due: int = 0


def requests_of(evidence: Evidence, nature: Nature, tokens: Tokens) -> Requests:
    """`tokens` are those of the author's own words."""
    if nature == Nature.MACHINE_REPLY:
        return Requests(Trait.BOUNCE.value * is_bounce(evidence))
    # Help desks put list headers on a person's answer.
    is_bulk = nature in _BULK and not (nature == Nature.NEWSLETTER and is_reply(evidence))
    found = Requests() if is_bulk else _of_a_person(evidence, nature, tokens)
    if not found.ask and (notice := wanted_action(evidence, nature, tokens)):
        traits = found.traits | Trait.WANTS_ACTION.value
        return Requests(
            traits,
            _shown(notice),
            due=_due(evidence, notice[:SHOWN_CHARS], evidence.subject[:SHOWN_CHARS]),
        )
    return found


def _of_a_person(evidence: Evidence, nature: Nature, tokens: Tokens) -> Requests:
    sentences = list(sentences_of(evidence.own_words, [*evidence.to, *evidence.cc]))
    # A subject is the author's own only where it starts a thread.
    if not (is_reply(evidence) or is_forward(evidence)):
        subject = evidence.subject[:SHOWN_CHARS]
        sentences.append(Sentence(subject, subject, None))
    needed = _strength_needed(evidence, nature, tokens, sum(len(one.text) for one in sentences))
    is_waived = bool(NO_REPLY_NEEDED.count(tokens))
    asks: list[tuple[Ask, Sentence]] = []
    promise = deadline = ""
    for sentence in sentences:
        words = Tokens(sentence.text)
        ask = ask_in(sentence, words)
        is_to_others = sentence.addressed and min(sentence.addressed) >= len(evidence.to)
        is_optional = is_waived and (ask.wants_answer or ask.strength == Strength.HINT)
        if ask.strength >= needed and not is_to_others and not is_optional:
            asks.append((ask, sentence))
        if not promise and needed < Strength.DIRECT and promises(sentence.text, words):
            promise = sentence.text
        if asks and not deadline and _DEADLINE.count(words):
            deadline = sentence.text
    traits = Trait.PROMISES.value * bool(promise)
    if not asks:
        unknown = not promise and is_unknown_language(evidence.own_words, tokens)
        traits |= Trait.UNKNOWN_LANGUAGE.value * unknown
        return Requests(traits, promise=_shown(promise), due=_due(evidence, promise))
    traits |= Trait.ASKS.value | _named(asks)
    traits |= Trait.WANTS_ANSWER.value * any(ask.wants_answer for ask, _ in asks)
    texts = [sentence.text for _, sentence in asks]
    # "Let me know." says less than the question before it.
    best = next((text for text in texts if len(text) > 20 or not text.isascii()), texts[0])
    due = _due(evidence, best, *texts[:4], deadline, promise)
    return Requests(traits, _shown(best), _shown(promise), due)


def _strength_needed(evidence: Evidence, nature: Nature, tokens: Tokens, length: int) -> int:
    """The more it reads like an announcement or an advert, the more directly it must ask."""
    people = len(evidence.to) or (1 if is_reply(evidence) else _A_GROUP + 1)
    # Adverts put "Re:" in their subjects too.
    is_answer = evidence.quotes or "in-reply-to" in evidence.fields
    is_mailing = not is_answer and (
        nature in _LIKELY_BULK
        or (length > _A_NOTE // 2 and (has_boilerplate(tokens) or "[IMAGE]" in evidence.own_words))
        or (length > _A_NOTE and not FIRST_PERSON.count(tokens))
        or (length > _A_LETTER and len(evidence.text) > 4 * READ_CHARS)
    )
    if people > _EVERYONE or (is_mailing and (length > _A_LETTER or not evidence.to)):
        return Strength.DIRECT + 1
    if people > _A_GROUP or is_mailing:
        return Strength.DIRECT
    is_general = people > _A_FEW or length > _A_LETTER or nature == Nature.DOUBTFUL
    return Strength.PLAIN if is_general else Strength.HINT


def _named(asks: list[tuple[Ask, Sentence]]) -> int:
    """No trait if any of them is put to everyone."""
    traits = 0
    for _, sentence in asks:
        if not sentence.addressed:
            return 0
        for place in sentence.addressed:
            traits |= NAMED_IN_TO[min(place, len(NAMED_IN_TO) - 1)]
    return traits


def _due(evidence: Evidence, *sentences: str) -> int:
    """Noon in UTC, which is on the same day nearly everywhere."""
    if any(sentences):
        with suppress(ValueError, OverflowError):
            written = parsedate_to_datetime(evidence.fields.get("date", "")).date()
            for sentence in filter(None, dict.fromkeys(sentences)):
                if day := day_named(sentence, written):
                    return int(datetime.combine(day, time(12), UTC).timestamp())
    return 0


def _shown(sentence: str) -> str:
    text = " ".join(sentence.split())
    if len(text) <= SHOWN_CHARS:
        return text
    return text[: SHOWN_CHARS - 1].rsplit(" ", 1)[0] + "…"
