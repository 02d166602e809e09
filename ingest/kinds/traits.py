"""Whether a message asks for something, only informs, ends a conversation, replies or forwards."""

import re

from index.records import Trait
from ingest.kinds.evidence import Evidence
from ingest.kinds.phrases import Phrases, Tokens
from ingest.kinds.roles import never_answers
from ingest.kinds.unsubscribe import offer_in

_TAG = r"\s*+(?:\[[^\]]{0,60}+\]\s*+){0,3}"
_COUNT = r"\s?(?:[\[(]\d+[\])])?\s?[:：]"
_REPLY = re.compile(
    rf"{_TAG}(?:re|aw|sv|antw|odp|res|r|rif|ynt|отв|回复|回覆|答复|답장){_COUNT}", re.IGNORECASE
)
_FORWARD = re.compile(
    rf"{_TAG}\[?(?:fwd?|wg|tr|rv|enc|i|doorst|vb|pd|пересл|转发|轉寄|転送|전달){_COUNT}",
    re.IGNORECASE,
)

_URL = re.compile(r"(?:https?://|www\.|mailto:)\S+")
# A question mark inside a word or alone is not counted: a gateway put it for a lost character.
_QUESTION = re.compile(r"\?(?<![\n?]\?)(?!\?*+[\w=])")
_WIDE_QUESTION = re.compile("[？؟¿]")
_FOR_ANSWER = Phrases(
    """let me know, let us know, get back to me, tell me, please advise, pls advise, your thoughts,
    please confirm, please reply, please respond, awaiting your, rsvp, gib mir bescheid,
    sag mir bescheid, dis moi, dites moi, avísame, fammi sapere, laat me weten, laat het me weten,
    daj znać, дайте знать""",
    unspaced="ますか でしょうか 吗",
)
_REQUEST = Phrases(
    """please, pls, plz, kindly, can you, could you, would you, will you, need you to, call me,
    send me, give me, i need your, bitte, kannst du, könntest du, können sie, könnten sie,
    merci de me, merci de nous, merci de bien vouloir, veuillez, s il te plaît, s il vous plaît,
    peux tu, pourrais tu, pouvez vous, pourriez vous, por favor, podrías, per favore, potresti,
    alsjeblieft, kun je, proszę, пожалуйста, прошу""",
    unspaced="ください 请 請 주세요",
)
_FIRST_PERSON = Phrases(
    """i, me, my, ich, mir, mich, mein, meine, je, j ai, moi, yo, mi, mio, mia, meu, minha, ik,
    mij, mijn, mnie, я, мне, меня""",
    unspaced="私 我 제가",
)
_FOR_INFORMATION = Phrases(
    """fyi, for your information, for your info, zur info, zur kenntnis, pour info,
    pour information, para tu información, para su información, per conoscenza, ter info,
    к сведению""",
    unspaced="ご参考 供参考",
)
_NO_NAMES = frozenset("all everyone hello hey hi me team".split())
_COVER_NOTE = 200
"""A forward's own words are only a cover note if they have fewer characters."""
# Courtesies that are worded as requests.
_COURTESY = re.compile(
    r"\b(?:(?:please |pls )?(?:let (?:me|us) know|call|contact|give me a call)"
    r"[^.?]{0,40}(?:if|should|with) (?:you have |there are )?(?:any|questions|you need any)"
    r"|(?:if|should) you (?:have|need) (?:any|questions|further)[^.?]{0,120}"
    r"|please (?:find|see|note|feel free|do not|don.t|disregard|ignore|consider the environment)"
    r"|if you (?:are not the intended|(?:have )?received this)[^.]{0,300}"
    r"|how are you(?: doing)?\?|veuillez (?:trouver|agréer))"
)
_THANKS = re.compile(
    r"\b(?:thanks?|thx|ty|cheers|ok(?:ay)?|got it|noted|will do|sounds (?:good|great)|perfect"
    r"|great|awesome|excellent|understood|received|appreciated?|no problem|works for me|see you"
    r"|danke\w*|dank|alles klar|passt|merci|parfait|d.accord|bien reçu|gracias|perfecto|vale"
    r"|entendido|obrigad[oa]|grazie|perfetto|bedankt|dank je|tack|takk|dzięk\w+|спасибо|хорошо)\b"
    r"|ありがとう\w{0,8}|了解\w{0,6}|承知\w{0,6}|谢谢\w?|謝謝\w?|收到|好的|감사합니다|[👍🙏]"
)
_FILLER = frozenset(
    """a again all and best both bye dear everyone for good have hello help hi hey i info
    information is it kind letting lot lots many me much my know nice quick really regards reply
    response s so that the then there this to too update very warm weekend works worked you your
    day dir ihnen euch viele vielen lieben herzlichen grüße gruß hallo schön sehr super für die
    beaucoup bonjour cordialement bien à toi vous très muchas mil saludos hola muito mille ciao
    tante hartelijk groeten wel большое""".split()
)
_LINE_END = re.compile(r"(\w+)[,!]?$", re.MULTILINE)
_CALLED = re.compile(r"\b([^\W\d_]{2,}+) ?(?:[-,:;!.–—，]|$)")
_NAME = re.compile(r"[^\W\d_]+")
_WORD = re.compile(r"\w+")
_WANTS_ANSWER = Trait.ASKS.value | Trait.WANTS_ANSWER.value


def traits_of(evidence: Evidence) -> Trait:
    traits = 0
    forward = is_forward(evidence)
    if evidence.has_files:
        traits |= Trait.HAS_ATTACHMENTS.value
    if forward:
        traits |= Trait.IS_FORWARD.value
    elif is_reply(evidence):
        traits |= Trait.IS_REPLY.value
    if offer_in(evidence.fields):
        traits |= Trait.CAN_UNSUBSCRIBE.value
    if evidence.subject.lower() == "unsubscribe" or (
        evidence.to and all(never_answers(one.address) for one in evidence.to)
    ):
        traits |= Trait.TO_MACHINES.value
    if _greets(evidence):
        traits |= Trait.GREETS.value
    traits |= _tone(evidence.own_words[:2000])
    # A subject is the author's own only where it starts a thread.
    starts = not traits & (Trait.IS_FORWARD.value | Trait.IS_REPLY.value)
    if starts and evidence.subject.endswith(("?", "？")):
        traits = traits & ~Trait.PASSES_ON.value | _WANTS_ANSWER
    if traits & Trait.ASKS.value:
        return Trait(traits)
    if not forward and not evidence.has_files and _closes(evidence):
        traits |= Trait.CLOSES.value
    elif (forward or (starts and evidence.quotes)) and len(evidence.own_words) < _COVER_NOTE:
        traits |= Trait.PASSES_ON.value
    return Trait(traits)


def is_reply(evidence: Evidence) -> bool:
    return bool(evidence.fields.get("in-reply-to")) or has_reply_subject(evidence)


def has_reply_subject(evidence: Evidence) -> bool:
    return bool(_REPLY.match(evidence.subject))


def is_forward(evidence: Evidence) -> bool:
    return bool(_FORWARD.match(evidence.subject)) or evidence.subject.endswith("(fwd)")


def _greets(evidence: Evidence) -> bool:
    # A name addresses someone only if punctuation sets it off, unlike in "Mark the date".
    called = _CALLED.findall(evidence.own_words[:40].partition("\n")[0].lower())
    if not called or not evidence.to:
        return False
    first = evidence.to[0]
    names = _NAME.findall(
        f"{first.name.partition('@')[0]} {first.address.partition('@')[0]}".lower()
    )
    return not (set(called) - _NO_NAMES).isdisjoint(names)


def _tone(words: str) -> int:
    """Whether the words ask, for what, and in whose voice."""
    tokens = Tokens(words)
    # Most text does not ask, and is spared the slower patterns.
    if traits := _asking(words, tokens):
        lower = words.lower()
        meant = _COURTESY.sub("", _URL.sub("", lower).replace("\n", " "))
        if len(meant) < len(lower):
            traits = _asking(meant, tokens := Tokens(meant))
    if not traits and _FOR_INFORMATION.count(tokens):
        traits = Trait.PASSES_ON.value
    return traits | (Trait.FIRST_PERSON.value if _FIRST_PERSON.count(tokens) else 0)


def _asking(words: str, tokens: Tokens) -> int:
    question = _QUESTION.search(words) or (not tokens.ascii and _WIDE_QUESTION.search(words))
    if question or _FOR_ANSWER.count(tokens):
        return _WANTS_ANSWER
    return Trait.ASKS.value if _REQUEST.count(tokens) else 0


def _closes(evidence: Evidence) -> bool:
    if len(evidence.own_words) > 200:
        return False
    words = evidence.own_words.lower()
    rest, thanks = _THANKS.subn(" ", words)
    if not thanks:
        return False
    people = [evidence.sender, *evidence.to[:10]]
    names = set(_WORD.findall(" ".join(f"{one.name} {one.address}" for one in people).lower()))
    unknown = set(_WORD.findall(rest)) - _FILLER - names
    # A remaining word that ends its line may be a nickname in the greeting or the signature.
    nicknames = {name.lower() for name in _LINE_END.findall(evidence.own_words) if name.istitle()}
    return len(unknown) <= 2 and unknown <= nicknames
