"""Whether a message only informs, ends a conversation, replies or forwards."""

import re

from index.records import Trait
from ingest.kinds.evidence import Evidence
from ingest.kinds.phrases import Phrases, Tokens
from ingest.kinds.roles import Role, has_serial, never_answers, organisation, role_of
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

FIRST_PERSON = Phrases(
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


def traits_of(evidence: Evidence, tokens: Tokens, traits: int) -> Trait:
    """`tokens` are those of the author's own words, and `traits` those of what they ask."""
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
    if evidence.reply_to and replies_go_to_an_outsider(evidence):
        traits |= Trait.REPLY_TO_OUTSIDER.value
    if _greets(evidence):
        traits |= Trait.GREETS.value
    if FIRST_PERSON.count(tokens):
        traits |= Trait.FIRST_PERSON.value
    if traits & Trait.ASKS.value:
        return Trait(traits)
    if _FOR_INFORMATION.count(tokens):
        traits |= Trait.PASSES_ON.value
    starts = not traits & (Trait.IS_FORWARD.value | Trait.IS_REPLY.value)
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


def replies_go_to_an_outsider(evidence: Evidence) -> bool:
    """As from a contact form, where Reply-To is the visitor."""
    return any(
        one.address
        and role_of(one.address) is Role.NONE
        and not has_serial(one.address)
        and organisation(one.address) != organisation(evidence.sender.address)
        and one.address not in (recipient.address for recipient in evidence.to)
        for one in evidence.reply_to[:3]
    )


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
