"""Mail that a group passed on. A team's shared address is a Google Group, with list headers."""

import re

from msgspec.structs import replace

from ingest.kinds.evidence import Evidence, Fields

_FOOTER = re.compile(r"^.*(?:Google[ -]Gro|this group|\+unsubscribe@)", re.MULTILINE)
_VIA = re.compile(r"""^"?'?(.{1,200}?)'? via """)


def author_header(fields: Fields) -> str:
    """The header that names the author. A group rewrites From so that DMARC passes."""
    sender = fields.get("from") or fields.get("sender", "")
    # Anyone can write these headers, so they count only on mail that a list relayed.
    if not ("list-id" in fields or "mailing-list" in fields or "x-google-group-id" in fields):
        return sender
    if original := fields.get("x-original-from"):
        return original
    if via := _VIA.match(sender):
        if original := fields.get("x-original-sender") or fields.get("x-mailfrom"):
            name = via[1].replace('"', "").replace("\\", "")
            return f'"{name}" <{original}>'
        # Mailman puts the author in Reply-To, unless the list takes the replies itself.
        original, relay = fields.get("reply-to", ""), sender.rpartition("<")[2].strip("> ")
        if "x-mailman-version" in fields and original and relay.lower() not in original.lower():
            return original
    return sender


def through_team_address(fields: Fields) -> bool:
    """Whether a group on an organisation's own domain relayed it, not a public one."""
    relayed = (
        "x-google-group-id" in fields
        or "googlegroups" in fields.get("list-unsubscribe", "")
        or "groups.google.com/a/" in fields.get("list-unsubscribe", "")
    )
    names = " ".join(fields.get(name, "") for name in ("list-id", "list-post", "mailing-list"))
    return relayed and "googlegroups.com" not in names.lower()


def without_group_footer(evidence: Evidence) -> Evidence:
    """The group's footer tells how to unsubscribe, whoever wrote the message."""
    footer = _FOOTER.search(evidence.text, max(len(evidence.text) - 1_500, 0))
    return replace(evidence, text=evidence.text[: footer.start()]) if footer else evidence
