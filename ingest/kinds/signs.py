"""Signs of bulk mail in a message's words and headers. Each has a weight; nature.py adds them."""

import re

from ingest.kinds.evidence import Evidence
from ingest.kinds.phrases import Phrases, Tokens

_LEAVING = Phrases(
    """unsubscribe, unsubscribing, unsub, opt out, optout, to be removed from, remove yourself,
    be removed from our, remove me, removal instructions, no longer wish to receive,
    do not wish to receive, don't wish to receive, not want to receive, don't want to receive,
    prefer not to receive, rather not receive, stop receiving, cancel your subscription,
    email preferences, manage preferences, manage your subscription, update your preferences,
    cease receiving, remove in the subject, subject of remove, word remove,
    removed from this list, from our mailing list, future mailings, future emails, future e-mails,
    abbestellen, abmelden, austragen, désabonner, désinscrire, désinscription, darse de baja,
    darte de baja, cancelar suscripción, descadastrar, disiscriviti, annulla l'iscrizione,
    uitschrijven, afmelden, avregistrera, отписаться""",
    unspaced="配信停止 配信解除 退订 取消订阅 수신거부",
)
_PUBLISHING = Phrases(
    """you are receiving this, you're receiving this, you received this email because,
    you have received this email because, you received this message because, you are subscribed,
    you are currently subscribed, you subscribed, you signed up, you have opted,
    this email was sent, this message was sent to, this e-mail was sent, view in browser,
    in your browser, view online, view this email, web version, all rights reserved,
    privacy policy, privacy statement, copyright, newsletter, to subscribe, subscribers,
    subscriber, in this issue, click here, click below, advertisement, sponsored by, our sponsor,
    special offer, limited time, free trial, free shipping, shop now, order now, buy now, sign up,
    risk free, no obligation, dear customer, dear member, dear investor, dear friend,
    valued customer, forward looking statements, im browser, sie erhalten diese, datenschutz,
    impressum, vous recevez, version en ligne, droits réservés, derechos reservados,
    política de privacidad, recibes este, diritti riservati"""
)
_SELF_DECLARED = Phrases(
    """do not reply to this, don't reply to this, do not respond to this, please do not reply,
    this is an automated, this is an automatic, automatically generated email,
    automatically generated message, email was automatically generated,
    wygenerowane automatycznie, message was automatically generated,
    email was generated automatically, auto generated message, auto generated email,
    system generated, sent automatically, automated message, automated email,
    automated notification, mailbox is not monitored, address is not monitored, unmonitored,
    cannot accept incoming, automatisch generiert, automatisch generierte, automatisch erstellt,
    automatisch erstellte, nicht auf diese e-mail, ne pas répondre, message automatique,
    généré automatiquement, no responda, no respondas, mensaje automático, não responda,
    non rispondere, messaggio automatico, automatisch gegenereerd, не отвечайте""",
    unspaced="送信専用 自動送信 自動配信 请勿回复 系统自动 발신전용",
)
_NOTICE_SUBJECT = Phrases(
    """receipt, invoice, your order, order confirmation, order confirmed, order number,
    your payment, payment failed, payment received, payment due, refund, shipped, shipment,
    dispatched, delivered, delivery, your package, parcel, tracking, your statement, your bill,
    your booking, your reservation, booking confirmed, your ticket, your account, confirmation,
    confirm your, verify your, verification, password, security alert, sign-in, login, your code,
    notification, action required, action requested, approval required, expires, has expired,
    for approval, your approval, past due, overdue,
    rechnung, quittung, bestellung, bestellbestätigung, versandbestätigung, sendung, paket,
    lieferung, zugestellt, zahlung, passwort, facture, commande, colis, livraison, paiement,
    mot de passe, factura, recibo, pedido, envío, contraseña, fattura, ricevuta, ordine,
    spedizione, factuur, bestelling, pakket, zamówienie, przesyłka, paczka, заказ, чек""",
    unspaced="ご注文 領収 発送 お届け 订单 发票 验证码 주문 배송",
)
_SERVICE_NOTICE = Phrases(
    """scheduled maintenance, planned maintenance, emergency maintenance, maintenance window,
    maintenance notification, maintenance activity, maintenance work, planned work, planned works,
    planned outage, service interruption, service disruption, service impact, expected impact,
    affected services, services affected, service id, circuit id, any inconvenience,
    please be advised, please be informed, hereby inform, this is to inform, this is to notify,
    like to inform you, like to notify you, this notification, quote the reference, ticket number,
    reference number, wartungsarbeiten, maintenance planifiée, mantenimiento programado,
    manutenção programada, manutenzione programmata, gepland onderhoud"""
)
_REFERENCE = re.compile(r"[A-Z]{2}[-_ #]{0,2}\d{5}|#\d{5}|\d{7}")
_FORM_LINE = re.compile(
    r"^[ *]*(?!(?:tel|phone|fax|e-?mail|mob|cell|office|direct|web|http|from|to|cc|sent|subject))"
    r"[^\W\d][\w /()#&-]{2,30}: *\S",
    re.IGNORECASE | re.MULTILINE,
)
_A_FORM = 4
"""So many lines of "Name: value" make a filled-in template. Signatures and headers don't count."""
_SELLING_SUBJECT = Phrases(
    """free, save, sale, offer, offers, deals, win, newsletter, digest, issue, off, discount,
    advertisement, adv, rabatt, gratis, angebot, soldes, descuento"""
)
_PERIODIC_SUBJECT = Phrases("daily, weekly, monthly, report, alert, news, update, bulletin")
_LABELLED_NOTICE = re.compile(r"\[?(?:[\w-]+ ){0,2}(?:notification|alert)[:\]]", re.IGNORECASE)

CAMPAIGN_HEADERS = frozenset(
    """x-campaign x-campaignid x-campaign-id x-mailchimp-campaign x-mc-user x-rpcampaign
    x-mailjet-campaign x-mj-campaign x-sib-id x-csa-complaints x-marketoid x-sfmc-stack
    x-kmail-message x-emarsys-identify x-beehiiv-type x-mlid x-roving-id x-job""".split()
)
"""Set by tools that send only to audiences."""
_PLATFORM_HEADERS = frozenset(
    """feedback-id x-feedback-id x-sg-eid x-ses-outgoing x-mailgun-sid x-mailgun-variables
    x-mandrill-user x-pm-message-id x-msfbl x-mj-mid x-report-abuse x-complaints-to""".split()
)
_MAIL_CLIENT = re.compile(
    r"Apple Mail|iP(?:hone|ad) Mail|Microsoft (?:Office )?Outlook|Mozilla|Thunderbird|Mutt"
)
_BOUNCE_PATH = re.compile(r"bounce|return|=|\d{6}|[0-9a-f]{12}", re.IGNORECASE)
_FORWARDED_PATH = re.compile(r"^(?:srs\d|prvs|btv1)|\+caf_=", re.IGNORECASE)


def is_notice_subject(subject: str) -> bool:
    """Whether it is about the reader's own order, payment, parcel or account."""
    tokens = Tokens(subject)
    return _NOTICE_SUBJECT.count(tokens) > _SELLING_SUBJECT.count(tokens)


def has_boilerplate(tokens: Tokens) -> bool:
    return bool(_LEAVING.count(tokens) or _PUBLISHING.count(tokens))


def sending_weight(evidence: Evidence) -> int:
    """How much the way it was sent points to a program."""
    fields = evidence.fields
    path = fields.get("return-path", "")[:200].strip("<>").lower()
    tracks_bounces = (
        path != evidence.sender.address
        and _BOUNCE_PATH.search(path)
        and not _FORWARDED_PATH.search(path)
    )
    # People's mail also goes through sending services, so these never decide alone.
    weight = int(bool(tracks_bounces) or not _PLATFORM_HEADERS.isdisjoint(fields))
    return weight + 2 * (fields.get("precedence", "").lower() in ("bulk", "junk", "list"))


def is_from_mail_client(evidence: Evidence) -> bool:
    fields = evidence.fields
    return (
        fields.get("message-id", "").lower().endswith(("@mail.gmail.com>", ".outlook.com>"))
        or _MAIL_CLIENT.match(fields.get("user-agent") or fields.get("x-mailer", "")) is not None
    )


def text_weights(evidence: Evidence) -> tuple[int, int]:
    """How much the words are those of a newsletter, and how much those of a notice."""
    text = evidence.text
    # Only the start and the end are read, since that is where boilerplate stands.
    tokens = Tokens(text if len(text) < 3_000 else f"{text[:800]} {text[-2_200:]}")
    subject = Tokens(evidence.subject)
    # "[IMAGE]" is what gateways leave of a picture.
    links = text.count("://") + text.count("[IMAGE]")
    newsletter = (
        2 * bool(_LEAVING.count(tokens))
        + min(_PUBLISHING.count(tokens), 3)
        + (links >= 6 and links * 600 > len(text))
        + bool(_SELLING_SUBJECT.count(subject) or _PERIODIC_SUBJECT.count(subject))
    )
    notice = 3 * bool(_SELF_DECLARED.count(tokens)) + bool(_NOTICE_SUBJECT.count(subject))
    notice += 2 * bool(_LABELLED_NOTICE.match(evidence.subject))
    return newsletter, notice + _template_weight(evidence, tokens, subject)


def _template_weight(evidence: Evidence, tokens: Tokens, subject: Tokens) -> int:
    """People send reference numbers and lists too, so those count only beside official wording."""
    if not (wording := _SERVICE_NOTICE.count(tokens) + _SERVICE_NOTICE.count(subject)):
        return 0
    is_form = len(_FORM_LINE.findall(evidence.text, 0, 3_000)) >= _A_FORM
    return min(wording, 2) + is_form + bool(_REFERENCE.search(evidence.subject))
