"""Bounces, out-of-office notes, read receipts, emoji reactions and answers to invitations."""

import re

from ingest.kinds.evidence import Evidence
from ingest.kinds.roles import Role, role_of

_HEADERS = frozenset({"x-autoreply", "x-autorespond", "x-autoresponse", "x-failed-recipients"})
_REPORTS = frozenset(
    {
        "multipart/report",
        "message/delivery-status",
        "message/disposition-notification",
        "message/feedback-report",
        "text/vnd.google.email-reaction+json",
    }
)
# Only as programs word it: a person may well write "Out of office on Friday".
_SUBJECT = re.compile(
    r"(?:\[?auto(?:matic|mated)?[ -]?(?:reply|response)\]?|out of (?:the )?office(?: auto ?reply)?"
    r"|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática"
    r"|resposta automática|risposta automatica|automatisch antwoord|autosvar|автоматический ответ"
    r"|自動応答|自动回复|undeliverable|undelivered|unzustellbar|non remis|no se puede entregar"
    r"|returned mail|delivery failure|mail delivery failed|not read|read receipt)\s?[:：]"
    r"|(?:delivery status notification|undelivered mail returned|out of office auto ?reply)\b"
    r"|(?:auto(?:matic)?[ -]?reply|failure notice|undeliverable (?:mail|message))$",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"deliver|returned|failure|failed|error|bounce|reject|unknown|could not"
    r"|zustell|エラー|配信|送信",
    re.IGNORECASE,
)
_UNDELIVERED = re.compile(r"undeliver|unzustellbar|non remis|returned mail", re.IGNORECASE)
_DELAYED = re.compile(r"delay|warning|success|relayed|verzöger|retard", re.IGNORECASE)
_REACTED = re.compile(r" reacted (?:via \w+|to your message)")
_CALENDAR_ANSWER = re.compile(
    r"(?:accepted|declined|tentative(?:ly accepted)?|angenommen|zugesagt|abgelehnt|mit vorbehalt"
    r"|vorläufig \w+|acceptée?|refusée?|provisoire|aceptad[oa]|rechazad[oa]|provisional|aceit[oa]"
    r"|recusad[oa]|accettat[oa]|rifiutat[oa]|geaccepteerd|geweigerd|afgewezen|принято|отклонено"
    r"|承諾|辞退|已接受|已拒绝)\s?[:：]",
    re.IGNORECASE,
)


def is_machine_reply(evidence: Evidence) -> bool:
    fields, sender = evidence.fields, evidence.sender.address or evidence.sender.name
    if (
        fields.get("auto-submitted", "").lower().startswith("auto-replied")
        or fields.get("precedence", "").lower() == "auto_reply"
        or not _HEADERS.isdisjoint(fields)
        or not _REPORTS.isdisjoint(evidence.mime_types)
        or _is_reaction(evidence)
        or role_of(sender) is Role.DAEMON
        or _SUBJECT.match(evidence.subject)
    ):
        return True
    if has_calendar(evidence):
        return bool(_CALENDAR_ANSWER.match(evidence.subject)) or (
            "method=reply" in fields.get("content-type", "").lower().replace('"', "")
        )
    # Mail that must not bounce has no return path (RFC 5321, 4.5.5).
    if fields.get("return-path", "").lower() in ("<>", "<mailer-daemon>"):
        return "auto-submitted" not in fields or "in-reply-to" in fields or _tells_failure(evidence)
    return sender.lower().replace("_", "").startswith("postmaster") and _tells_failure(evidence)


def is_bounce(evidence: Evidence) -> bool:
    """Of a machine's reply: whether it says that mail was not delivered, and not just delayed."""
    sender = evidence.sender.address or evidence.sender.name
    is_report = (
        "message/delivery-status" in evidence.mime_types
        or "x-failed-recipients" in evidence.fields
        or role_of(sender) is Role.DAEMON
        or sender.lower().startswith("postmaster")
        or _UNDELIVERED.match(evidence.subject)
    )
    return bool(is_report) and _tells_failure(evidence) and not _DELAYED.search(evidence.subject)


def _is_reaction(evidence: Evidence) -> bool:
    """An emoji that a mail program sent for a click: by RFC 9078, or in that program's words."""
    is_marked = evidence.fields.get("content-disposition", "").lower().startswith("reaction")
    return is_marked or (
        len(evidence.own_words) < 200 and bool(_REACTED.search(evidence.own_words))
    )


def has_calendar(evidence: Evidence) -> bool:
    return "text/calendar" in evidence.mime_types or "application/ics" in evidence.mime_types


def _tells_failure(evidence: Evidence) -> bool:
    return bool(_FAILURE.search(evidence.subject) or _FAILURE.search(evidence.text, 0, 300))
