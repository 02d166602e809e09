"""Whether a sentence asks its reader for something, and how plainly."""

import re
from enum import IntEnum
from typing import NamedTuple

from ingest.kinds.phrases import Phrases, Tokens
from ingest.kinds.sentences import Sentence


class Strength(IntEnum):
    NONE = 0
    HINT = 1
    """It asks only in a personal note: "We need the figures", "Send it over"."""
    PLAIN = 2
    """A question or a "please", which announcements and adverts have too."""
    DIRECT = 3
    """It asks this reader, whoever else gets the mail: "Can you…", "Let me know…"."""


class Ask(NamedTuple):
    strength: Strength
    wants_answer: bool


_NO_ASK = Ask(Strength.NONE, False)

_FOR_ANSWER = Phrases(
    """let me know, let us know, lmk, get back to me, get back to us, tell me, please advise,
    pls advise, please confirm, pls confirm, please reply, please respond, rsvp, r s v p,
    need to know, what do you think, any thoughts, awaiting your, waiting for your,
    waiting on your, check your schedule, check your calendar, your availability,
    wondering if, wondering whether, wants to know if, want to know if, would like to know,
    d like to know, wanted to know if, wanted to see if you, wanted to check if, wanted to ask,
    any update on, any updates on, any news on, any word on,
    gib mir bescheid, sag mir bescheid, geben sie mir bescheid, lass mich wissen,
    lassen sie mich wissen, bitte um rückmeldung, was meinst du, was meinen sie, dis moi, dites moi,
    tiens moi au courant, tenez moi au courant, faites moi savoir, avísame, avíseme, dime, dígame,
    házmelo saber, hágamelo saber, confírmame, fammi sapere, mi faccia sapere, fatemi sapere,
    laat me weten, laat het me weten, laat even weten, hoor graag, me avise, me diga, avisa me,
    daj znać, dajcie znać, hör av dig, återkom, дайте знать, дай знать, сообщите, сообщи""",
    unspaced="でしょうか 教えて ご返信 ご回答 请告知 请回复 告诉我 알려",
)
_DIRECT = Phrases(
    """can you, could you, would you, will you, can u, need you to, like you to, want you to,
    need your, need from you, call me, give me a call, send me, send us, are you able, any chance,
    if you could, would appreciate your, d appreciate your, would appreciate it if,
    d appreciate it if, would be grateful, would value your, would welcome your, would like your,
    d like your, would love your, d love your, get your ok, get your approval, get your input,
    get your thoughts, have your approval, for your approval, for your signature, i ask that,
    please send, please indicate, please return, please provide, please complete, please submit,
    please review, please sign, please approve, asked me to ask, to ask you if, to ask if you,
    kannst du, könntest du, könnt ihr, können sie, könnten sie, würdest du, würden sie, schick mir,
    schicken sie mir, ruf mich, brauche deine, brauche ihre, benötige ihre, peux tu, pourrais tu,
    pouvez vous, pourriez vous, tu peux me, envoie moi, envoyez moi, appelle moi, besoin de ton,
    besoin de ta, besoin de votre, podrías, podría usted, me puedes, envíame, mándame, llámame,
    necesito que, necesito tu, necesitamos que, potresti, potrebbe, mandami, inviami, chiamami,
    kun je, kunt u, zou je, zou u, stuur me, bel me, você pode, poderia, pode me, me envie,
    preciso que, czy możesz, czy mógłbyś, czy mogłabyś, prześlij, wyślij, kan du, kan ni,
    skulle du kunna, можешь, можете ли, не могли бы, пришлите, пришли, отправьте, позвони""",
    unspaced="いただけます いただけない 你能 您能 能否 可否 麻烦 주시겠",
)
_POLITE = Phrases(
    """please, pls, plz, kindly, bitte, merci de me, merci de nous, merci de bien vouloir, veuillez,
    s il te plaît, s il vous plaît, stp, svp, por favor, per favore, per cortesia, ti prego,
    la prego, alsjeblieft, alstublieft, aub, graag voor, proszę, vänligen, snälla, пожалуйста,
    прошу, просим""",
    unspaced="ください 下さい をお願い 请 請 주세요 부탁",
)
_INDIRECT = Phrases(
    """think you should, need to get your, i have a question, quick question, couple of questions,
    we need, i need, still need, also need, will need the, you need to, you will need to,
    you ll need to, you must, you have to, time for you to, make sure you, make sure to,
    be sure to, don t forget, remember to, reminder to, your thoughts, welcome your comments,
    value your feedback, like your feedback, just want to verify, just want to confirm,
    for your review, greatly appreciate your, really appreciate it if, when you get a chance,
    when you have a chance, when you get a minute, when you have a minute,
    when you have a moment, when you have time, if you get a chance,
    at your earliest convenience, why don t you, maybe we can, perhaps we can, maybe we could,
    we should discuss, we should talk, we should meet, if you are free, if you re free,
    if you are available, if you re available, like to invite you, like to get in touch,
    like to sit down, like to see you, like to get your, need a decision, need an answer,
    you might want to, you may want to, you should call, you should talk, you should send,
    suggest you, suggest that you, suggest we, request you, request that you, would appreciate,
    d appreciate, would be great if, would be helpful if, would help if, like to meet,
    like to discuss, like to talk, like to speak, like to schedule, like to set up,
    like to get together, like to request, am requesting, are requesting, lets discuss,
    let s discuss, lets talk, let s talk, lets meet, let s meet, let s schedule,
    lets get together, let s get together, need to discuss, need to talk, let s set up,
    let s regroup, let s aim for, let s plan, still waiting for, still waiting on,
    have not received, haven t received, wir brauchen, ich brauche, wir benötigen, ich benötige,
    nous avons besoin, j ai besoin, il me faut, il nous faut, necesito, necesitamos, ho bisogno,
    abbiamo bisogno, mi serve, ci serve, ik heb nodig, preciso de, precisamos de, potrzebuję,
    potrzebujemy, jag behöver, vi behöver, мне нужен, мне нужна, мне нужно, нам нужен,
    нам нужна, нам нужно""",
    unspaced="我需要 我们需要 が必要です 필요합니다",
)
NO_REPLY_NEEDED = Phrases(
    """no need to reply, no need to respond, no need to answer, no need to get back,
    no need to do anything, no reply needed, no reply necessary, no reply is needed,
    no response needed, no response required, no response is needed, no response is required,
    no action needed, no action required, no action is needed, no action is required,
    no action on your part, don t need to reply, don t need to do anything, nothing for you to do,
    nothing needed from you, nntr, keine antwort nötig, musst nicht antworten,
    brauchst nicht zu antworten, pas besoin de répondre, inutile de répondre,
    no hace falta responder, no hace falta que respondas, no es necesario responder,
    non serve rispondere, hoeft niet te antwoorden, não precisa responder, отвечать не нужно""",
    unspaced="返信不要 返信は不要 无需回复 不用回复",
)

# These patterns read a sentence's tokens: lower-case words between single spaces.
_IN_CASE = (
    r"(?:if|should|in case) (?:you |anyone |there |i |we |it )?(?:\w+ ){0,5}?"
    r"(?:questions?|queries|concerns|problems?|trouble|difficult\w+|anything|suggestions|issues"
    r"|(?:needs?|requires?|like|want) (?:any|more|further|additional|other|help|assistance|the|a)"
    r"|(?:like|want|wish|need) (?:me|to (?:discuss|know|learn|hear|receive|see|talk))"
    r"|can (?:help|assist|be of|do)|needed|necessary|of (?:any )?(?:help|assistance))"
    r"|(?:with|for|of|any) (?:any |more |further |additional )*(?:questions|concerns|information)"
)
_GET_IN_TOUCH = (
    r"(?:let (?:me|us) know|call|contact|advise|e ?mail|tell me|reach|give (?:me|us) a call)"
)
_COURTESY = re.compile(
    rf" (?:(?:please |pls |just )?{_GET_IN_TOUCH} (?:\w+ ){{0,14}}?(?:{_IN_CASE}) .*"
    rf"|(?:{_IN_CASE}) (?:\w+ ){{0,14}}?(?:please|{_GET_IN_TOUCH}) .*"
    r"|(?:if|in the event|for) (?:\w+ ){0,20}?please (?:contact|call) (?!me ).*"
    r"|(?<=^ )(?=.* if ).* (?:no longer (?:want|wish)|by mistake|in error|be removed) .*"
    r"|(?<=^ ).* (?:eh|huh) $"
    r"|(?<=^ )(?:in order )?to (?!all |everyone )\w+ (?:\w+ ){0,10}?please .*"
    r"|(?:\w+ )?(?:feel free|(?:do not|don t|dont) hesitate) (?:(?!but )\w+ )*"
    r"|(?:please|pls|kindly) (?:also )?(?:find|see|note|be (?:advised|aware|informed|assured)|know"
    r"|refer|click|visit|go to|check out"
    r"|disregard|ignore|excuse|forgive|accept (?:my|our)|enjoy|keep in mind"
    r"|join (?:me|us) in|consider the environment|do not|don t|pardon|pass (?:on|along) my"
    r"|give my|say hello|take care|stay tuned|congratulate|welcome|join us) "
    r"|(?:if|when|what|all|that|than|not|t|think) (?:i|we|you) (?:\w+ )?(?:need|must|have to) "
    r"|(?:thanks?|thank you|appreciate|appreciated) (?:\w+ ){0,3}?(?:for )?your \w+ "
    r"|how (?:are (?:you|things|ya|the kids)|s it going|is it going|have you been|s everything"
    r"|is everything|s life|was your|goes it)(?: doing| today| all)* .*"
    r"|(?:can you (?:believe|imagine)|guess what|who knew|who knows|isn t (?:it|that)) .*"
    r"|(?:bei|für) (?:weitere\w? )?(?:rück)?fragen .*|bitte (?:beachten|entschuldigen|finden) "
    r"|wie geht (?:es|s) .*|n hésite\w? pas .*|veuillez (?:trouver|agréer|noter) "
    r"|comment (?:vas|allez) .*|ça va $|no dudes? en .*|cualquier (?:duda|pregunta) .*"
    r"|(?:cómo|qué tal) estás? .*|come (?:stai|sta|va) $|non esit\w+ a .*|tudo bem $"
    r"|qualquer dúvida .*|hoe gaat het .*|как дела $|w razie pytań .*)"
    r"|ご不明[^ ]*|何かあ[^ ]*|如有[^ ]*|ご了承ください"
)
_SUBJECT = r"(?:you|u|we|they|he|she|i|there|anyone|anybody|someone)"
_UNMARKED_QUESTION = re.compile(
    rf" (?:(?:and|also|so|but|or) )?(?:(?:are|were|did|do|does|is|was|has|have|can|could|would"
    rf"|will|shall) {_SUBJECT} |should (?:i|we) |(?:is|does|did|would|will) (?:this|that|it) "
    r"|(?:what|when|where|who|why|how|which)(?: time| day| many| much| long| soon)? "
    rf"(?:(?:do|does|did|are|is|should|would|can|could|will|shall) (?:{_SUBJECT}|this|that|it)"
    r"|about|(?:is|s) (?:(?:the|our|your) (?:status|latest|plan)|behind|going on|happening)) )"
)
_ORDER = re.compile(
    r" (?:(?:and|also|just|so|then|now|but|ok|fyi) )*"
    r"(?:(?:re)?send |go ahead |come by |find out |if you can "
    r"|(?:ask|tell|have|get|remind) \w+ (?:to|call|send|set) |(?:shoot|page|ping|text) me "
    r"|(?:be|make) sure |let ?s (?:set|pick|find|have) an? (?:date|time|call|meeting|mtg|chat) "
    r"|(?:take|have) a (?:quick )?look (?:and|when|before) |keep me (?:posted|informed|updated|in) "
    r"|(?:call|review|check|confirm|sign|approve|forward|prepare|schedule|set|update|add|remove"
    r"|provide|give|get|tell|ask|bring|print|book|fix|put|handle|contact|email|reply|respond"
    r"|return|submit|complete|fill|pay|cancel|change|arrange|come|talk|discuss|remind|share|upload"
    r"|pick|drop|draft|invite|include|move|hold|fax|pass|work|coordinate|look) "
    r"(?:me|us|him|her|them|it|this|these|those|the|an?|my|our|your|over|up|back (?:to me|with)"
    r"|with|into"
    r"|if|when|whether|both|and \w+ (?:it|me|the|this|by)) )"
)
_AND_ORDER = re.compile(
    r" and (?:then )?(?:sign|return|send|review|confirm|approve|complete|pay|forward|fill) "
    r"(?:it|them|me|us|the|this|by|back) "
)
"""What "Please see the contract…" goes on to ask."""
# A question mark inside a word or alone is not counted: a gateway put it for a lost character.
_QUESTION_MARK = re.compile(r"(?:\w ?|[\"')])\?+!*[\"')]?$|[？؟]|¿")
_TO_READER = Phrases(
    """you, your, u, anyone, anybody, du, dir, dich, sie, ihnen, ihr, euch, tu, vous, te, usted,
    você, je, jullie, ты, вы"""
)
_FIRST_WORDS = frozenset(
    word.encode()
    for pattern in (_UNMARKED_QUESTION, _ORDER)
    for word in (*re.findall(r"[a-z]{2,}", pattern.pattern), "resend", "lets")
)
_CUES = _FOR_ANSWER.words | _DIRECT.words | _POLITE.words | _INDIRECT.words


def ask_in(sentence: Sentence, tokens: Tokens) -> Ask:
    """`tokens` are those of the whole sentence."""
    is_question = _QUESTION_MARK.search(sentence.text, max(len(sentence.text) - 8, 0)) or (
        not tokens.ascii
        and ("¿" in sentence.text or sentence.text.endswith(("か。", "吗", "吗。")))
    )
    opening = tokens if sentence.body is sentence.text else Tokens(sentence.body)
    opens_like_one = opening.first in _FIRST_WORDS
    # Most sentences have no cue, and are spared the slower patterns.
    if not (is_question or opens_like_one or not tokens.ascii or _CUES & tokens.words):
        return _NO_ASK
    found = _by_cues(tokens, opening if opens_like_one else None, bool(is_question))
    if found.strength:
        rest, courtesies = _COURTESY.subn(" . ", tokens.line.decode())
        if courtesies:
            if _AND_ORDER.search(rest):
                return Ask(Strength.PLAIN, False)
            left = Tokens(rest)
            return _by_cues(left, left, bool(is_question) and not rest.endswith(" . "))
    return found


def _by_cues(tokens: Tokens, opening: Tokens | None, is_question: bool) -> Ask:
    if _FOR_ANSWER.count(tokens):
        return Ask(Strength.DIRECT, True)
    if _DIRECT.count(tokens):
        return Ask(Strength.DIRECT, is_question)
    if is_question:
        return Ask(Strength.PLAIN if _TO_READER.count(tokens) else Strength.HINT, True)
    if _POLITE.count(tokens):
        return Ask(Strength.PLAIN, False)
    line = opening.line.decode() if opening else ""
    if _UNMARKED_QUESTION.match(line):
        return Ask(Strength.HINT, True)
    return Ask(Strength.HINT, False) if _ORDER.match(line) or _INDIRECT.count(tokens) else _NO_ASK
