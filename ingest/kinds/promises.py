"""Whether a sentence commits its author to do something."""

import re

from ingest.kinds.phrases import Phrases, Tokens

# "I will be away" and "I'll think about it" commit to nothing, so the verbs are listed.
_DEED = (
    r"(?:(?:re)?send|get|call|check|look (?:into|at|over)|let you|follow|forward|review|prepare|put"
    r"|set|schedule|ask|talk|speak|e ?mail|write|draft|make|take (?:care|a look)|provide|give"
    r"|update|confirm|find|attend|bring|handle|finish|work|circle|come|contact|pay|sign|book|share"
    r"|add|fix|arrange|return|discuss|revert|respond|reply|pass|run|complete|deliver|submit|upload"
    r"|order|pick|drop|stop by|fax|mail|reach|ring|phone|print|transfer|ship|chase|invite|advise"
    r"|circulate|distribute|post|keep you|do (?:it|so|this|that|the)|be (?:in touch|sending|there)"
    r"|have (?:it|this|that|them|(?:the|a|an|my|our) (?:\w+ ){1,3}(?:ready|done|to you|for you|by)"
    r"|\w+ (?:set|send|call|get|talk|schedule|check|look|arrange|contact|follow)))"
)
_SOON = r"(?:(?:also|just|then|definitely|certainly|try (?:to|and)|go ahead and|be sure to) )*"
_PROMISE = re.compile(
    rf" (?:(?:i|we) (?:will|ll|shall|am going to|m going to|plan to|promise to) {_SOON}{_DEED} "
    r"|let me (?:check|look|find|see|get|ask|talk|review|confirm) |i (?:m|am) on it )"
    rf"|^ (?:(?:ok|okay|sure|yes|thanks) )?will (?:do |{_SOON}{_DEED} )"
)
_AUXILIARIES = frozenset(word.encode() for word in "will ll shall going promise let on".split())
_UNLESS = re.compile(r" (?:if you (?:want|like|need|wish|d like|would like)|not sure|doubt) ")
_ELSEWHERE = Phrases(
    """ich schicke, ich sende, schicke ich, sende ich, ich melde mich, melde ich mich,
    ich kümmere mich, kümmere ich mich, ich werde, werde ich, mache ich, je t envoie,
    je vous envoie, je t enverrai, je vous enverrai, je reviens vers, je reviendrai vers,
    je m en occupe, je vais, enviaré, mandaré, te envío, te lo envío, te mando, me encargo,
    llamaré, avisaré, te aviso, ti mando, ti invio, manderò, invierò, farò sapere, me ne occupo,
    ik stuur, stuur ik, ik zal, kom erop terug, vou enviar, enviarei, vou verificar, wyślę,
    prześlę, dam znać, sprawdzę, jag skickar, jag återkommer, пришлю, отправлю, сделаю, проверю,
    сообщу""",
    unspaced="お送りします 送ります 確認します 対応します ご連絡します 我会 我會 드리겠습니다",
)


def promises(text: str, tokens: Tokens) -> bool:
    if text.endswith(("?", "？")):
        return False
    if _AUXILIARIES & tokens.words and _PROMISE.search(line := tokens.line.decode()):
        return not _UNLESS.search(line)
    return bool(_ELSEWHERE.count(tokens))
