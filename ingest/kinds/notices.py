"""Automated mail that wants its reader to act: to sign, pay, approve or answer an invitation."""

from index.records import Nature
from ingest.kinds.asks import NO_REPLY_NEEDED
from ingest.kinds.evidence import Evidence
from ingest.kinds.machine_replies import has_calendar
from ingest.kinds.phrases import Phrases, Tokens
from ingest.kinds.sentences import sentences_of

_WANTED = Phrases(
    """action required, action needed, action requested, action is required, requires your action,
    requires your attention, response required, signature requested, signature required,
    your signature, please sign, review and sign, ready to sign, please docusign, approval required,
    approval needed, approval request, your approval, please approve, review requested,
    requested your review, requests your, assigned to you, assigned you, payment failed,
    payment declined, payment was declined, card was declined, payment was unsuccessful,
    payment unsuccessful, unable to process your payment, couldn t process your payment,
    could not process your payment, could not charge, couldn t charge, update your payment,
    past due, overdue, payment due, payment is due, invoice is due, final notice, will be suspended,
    has been suspended, confirm your email, verify your email, has invited you, invited you to join,
    requested access, requesting access, check in now, delivery attempt, ready for pickup,
    handlungsbedarf, aktion erforderlich, bitte unterschreiben, ihre unterschrift,
    zahlung fehlgeschlagen, zahlungserinnerung, mahnung, action requise, votre signature,
    échec du paiement, paiement refusé, acción requerida, su firma, tu firma, pago rechazado,
    pago fallido, azione richiesta, pagamento non riuscito, actie vereist, betaling mislukt,
    betalingsherinnering, ação necessária, pagamento recusado, требуется действие""",
    unspaced="要対応 お支払いに失敗 ご署名 付款失败 请签署",
)
_NOTICES = (Nature.AUTOMATED, Nature.LIKELY_AUTOMATED, Nature.DOUBTFUL)
_CANCELLED = Phrases("canceled, cancelled, abgesagt, annulé, annulée, cancelado, cancelada")


def wanted_action(evidence: Evidence, nature: Nature, tokens: Tokens) -> str:
    """The sentence or subject that says what is wanted, if anything is."""
    if has_calendar(evidence):
        is_off = _CANCELLED.count(Tokens(evidence.subject))
        return evidence.subject if evidence.invites and not is_off else ""
    if nature not in _NOTICES or NO_REPLY_NEEDED.count(tokens):
        return ""
    if _WANTED.count(tokens):
        # Only the opening is read, since footers ask for all kinds of things.
        for sentence in sentences_of(evidence.own_words[:600], []):
            if _WANTED.count(Tokens(sentence.text)):
                return sentence.text
    return evidence.subject if _WANTED.count(Tokens(evidence.subject)) else ""
