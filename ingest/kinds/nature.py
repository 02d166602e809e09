"""The rules that decide a message's nature, in their order."""

from index.records import Nature
from ingest.kinds.evidence import Evidence
from ingest.kinds.groups import through_team_address, without_group_footer
from ingest.kinds.machine_replies import has_calendar, is_machine_reply
from ingest.kinds.roles import Role, mailing_weight, role_of
from ingest.kinds.signs import (
    CAMPAIGN_HEADERS,
    is_from_mail_client,
    is_notice_subject,
    sending_weight,
    text_weights,
)
from ingest.kinds.traits import has_reply_subject, is_forward, is_reply, replies_go_to_an_outsider

_LIKELY, _DOUBTFUL = 3, 2
"""The weight of signs at which mail without a telling header gets each nature."""
_PROMOTING = 5
_DISCUSSION_HEADERS = frozenset({"x-beenthere", "x-mailing-list", "x-mailman-version"})


def nature_of(evidence: Evidence) -> Nature:
    if is_machine_reply(evidence):
        return Nature.MACHINE_REPLY
    fields = evidence.fields
    role = role_of(evidence.sender.address)
    # A team's group adds list headers to all that it passes on, so they say nothing.
    relayed = through_team_address(fields)
    listed = not relayed and _has_list_headers(evidence)

    # Calendars mark invitations as generated, but a person is asking.
    if has_calendar(evidence) and role is Role.NONE and not listed:
        return Nature.PERSON
    if fields.get("auto-submitted", "no").lower().partition(";")[0].strip() not in ("no", ""):
        sells = listed and role is Role.PUBLISHER and not is_notice_subject(evidence.subject)
        return Nature.NEWSLETTER if sells else Nature.AUTOMATED
    if listed:
        return _of_list_mail(evidence, role)
    if role in (Role.NO_REPLY, Role.NOTICES) and replies_go_to_an_outsider(evidence):
        return Nature.PERSON
    return _by_signs(evidence, role, relayed)


def _has_list_headers(evidence: Evidence) -> bool:
    fields = evidence.fields
    return (
        "list-unsubscribe" in fields
        or "list-id" in fields
        or _takes_posts(evidence)
        or not CAMPAIGN_HEADERS.isdisjoint(fields)
    )


def _takes_posts(evidence: Evidence) -> bool:
    fields = evidence.fields
    if "list-post" in fields:
        # Lists that take no posts put "NO" or a web page there.
        return "@" in fields["list-post"]
    return "mailing-list" in fields or not _DISCUSSION_HEADERS.isdisjoint(fields)


def _of_list_mail(evidence: Evidence, role: Role) -> Nature:
    if role is Role.NOTICES:
        return Nature.AUTOMATED
    if _takes_posts(evidence):
        by_robot = {Role.NO_REPLY: Nature.AUTOMATED, Role.PUBLISHER: Nature.NEWSLETTER}
        return by_robot.get(role, Nature.DISCUSSION)
    answers = "in-reply-to" in evidence.fields
    if answers and role is Role.NO_REPLY:
        return Nature.AUTOMATED  # An issue tracker's notification, threaded by ticket.
    if answers and has_reply_subject(evidence):
        return Nature.DOUBTFUL  # A person wrote this through a help desk or a sales tool.
    if role is not Role.PUBLISHER and is_notice_subject(evidence.subject):
        return Nature.AUTOMATED
    return Nature.NEWSLETTER


def _by_signs(evidence: Evidence, role: Role, relayed: bool) -> Nature:
    # What a person quotes or forwards is not evidence about them.
    address = mailing_weight(evidence.sender.address)
    converses = is_forward(evidence) or is_reply(evidence) or (evidence.quotes and not address)
    if converses and role in (Role.NONE, Role.DESK):
        return Nature.PERSON
    if converses and role is not Role.NO_REPLY and is_from_mail_client(evidence):
        return Nature.PERSON
    if relayed:
        evidence = without_group_footer(evidence)
    newsletter, notice = text_weights(evidence)
    # Notices have footers too, and one taken for a newsletter would drop out of sight.
    promotes = newsletter >= _PROMOTING and not is_notice_subject(evidence.subject)
    if role is Role.NO_REPLY:
        return Nature.NEWSLETTER if promotes else Nature.AUTOMATED
    if role is Role.NOTICES:
        return Nature.LIKELY_NEWSLETTER if promotes else Nature.LIKELY_AUTOMATED
    if role is Role.PUBLISHER:
        return Nature.LIKELY_AUTOMATED if notice > newsletter else Nature.LIKELY_NEWSLETTER

    weight = newsletter + notice + address + (role is Role.DESK)
    # Signatures carry links and legal words too, so mail typed in a client needs more signs.
    weight -= 2 * is_from_mail_client(evidence)
    if not relayed:
        weight += sending_weight(evidence)
    if weight >= _LIKELY:
        is_notice = notice > newsletter or is_notice_subject(evidence.subject)
        return Nature.LIKELY_AUTOMATED if is_notice else Nature.LIKELY_NEWSLETTER
    return Nature.DOUBTFUL if weight >= _DOUBTFUL or role is Role.DESK else Nature.PERSON
