"""Finishing the work that waits in an inbox before a disconnect, and saying what is left."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from index.errors import Conflict, Refusal
from index.state.outbox import NOT_BEGUN, REMINDERS, Kind, State
from ingest.provider import GrantRevoked, ProviderError
from workers.inboxes.mailbox import Mailbox
from workers.mail.subjects import Mail, drafts_named, messages_named
from workers.outbox import snoozes
from workers.outbox.drain import Drain, drain_labels

NAMED_AT_MOST = 50
GOOGLE_CONNECTIONS = "https://myaccount.google.com/connections"


class WorkWouldBeLost(Conflict):
    """Gmail cannot be told to put snoozed mail back, or cannot take changes that were accepted."""


Naming = Callable[[Mail], str] | None
"""How a report names mail. None gives counts alone, which is all that an admin may see."""


@dataclass
class Report:
    """What a disconnect does to waiting work and to the grant, told before or after it."""

    inbox_name: str
    server: str
    is_preview: bool
    woken: list[Mail] = field(default_factory=list)
    left_archived: list[Mail] = field(default_factory=list)
    cancelled_sends: list[Mail] = field(default_factory=list)
    sends_in_doubt: list[Mail] = field(default_factory=list)
    label_changes: int = 0
    other_changes: int = 0
    """Unfinished changes to drafts, and changes that a restore has held."""
    grant: Literal["revoked", "shared", "not_revoked"] = "revoked"

    def sentences(self, naming: Naming = None) -> list[str]:
        def about(mail: list[Mail], noun: str, future: str, past: str) -> str:
            names = [naming(one) for one in mail[:NAMED_AT_MOST]] if naming else []
            more = f" and {len(mail) - len(names):,} more" if len(mail) > len(names) else ""
            listed = f": {', '.join(names)}{more}" if names else ""
            return told(len(mail), noun, future, past, listed)

        def told(count: int, noun: str, future: str, past: str, listed: str = "") -> str:
            fate = future if self.is_preview else past.format("was" if count == 1 else "were")
            return f"{_counted(count, noun)} {fate}{listed}." if count else ""

        keeps = f"{self.server} keeps the drafts"
        lines = [
            about(
                self.cancelled_sends,
                "send",
                f"will be cancelled ({keeps})",
                f"{{}} cancelled ({keeps})",
            ),
            about(
                self.sends_in_doubt,
                "send",
                "may have gone, so look in Sent",
                "may have gone, so look in Sent",
            ),
            about(
                self.woken,
                "snoozed message",
                "will be put back in the inbox first",
                "{} put back in the inbox",
            ),
            about(
                self.left_archived,
                "snoozed message",
                "will stay archived, unless the account is reconnected first",
                f"stayed archived in {self.server}",
            ),
            told(
                self.label_changes,
                "label change",
                f"must still reach {self.server}",
                f"did not reach {self.server}",
            ),
            told(self.other_changes, "held or unfinished change", "will be dropped", "{} dropped"),
            self._about_grant(),
        ]
        return list(filter(None, lines))

    def _about_grant(self) -> str:
        if self.grant == "shared":
            return (
                "Google's grant stays, because another user of this server has connected the same "
                f"account. To end it for both, remove the app at {GOOGLE_CONNECTIONS}"
            )
        if self.grant == "not_revoked":
            return (
                "Mailpane has erased its copy of the grant, but Google did not confirm that it is "
                f"revoked. The account's owner can remove the app at {GOOGLE_CONNECTIONS}"
            )
        return ""


def preview(mailbox: Mailbox) -> Report:
    """Changes nothing, and makes no call to Gmail."""
    report = _waiting(mailbox, is_preview=True)
    snoozed = messages_named(mailbox, snoozes.snoozed(mailbox))
    if mailbox.inbox.needs_reconnect:
        report.left_archived = snoozed
    else:
        report.woken = snoozed
    return report


def finish_work(mailbox: Mailbox, drain: Drain, *, force: bool) -> Report:
    """Carry what was accepted to Gmail, and end every snooze. The report has what is left.

    Without `force`, raises rather than leave mail archived or a label change unmade.
    """
    with mailbox.working_on("drain", "sync"):
        mailbox.label_changes.wake()
        drain(mailbox)
        # Asked first, so that the snoozes stand as they were if the disconnect is refused.
        is_answering = bool(snoozes.snoozed(mailbox)) and _is_answering(mailbox)
        snoozed = snoozes.snoozed(mailbox)
        if is_answering:
            snoozes.end_now(mailbox, snoozed)
        drain_labels(mailbox)
        left = snoozes.archived_at_provider(mailbox, snoozed)
        report = _waiting(mailbox, is_preview=False)
        report.woken = messages_named(mailbox, snoozed - left)
        report.left_archived = messages_named(mailbox, left)
    if not force and (left or report.label_changes):
        raise WorkWouldBeLost(_why_not(mailbox, report))
    return report


def _is_answering(mailbox: Mailbox) -> bool:
    try:
        return mailbox.catch_up()
    except GrantRevoked:
        mailbox.note_revoked()
    except (ProviderError, Refusal):
        pass
    return False


def _why_not(mailbox: Mailbox, report: Report) -> str:
    losses = []
    if report.left_archived:
        count = _counted(len(report.left_archived), "snoozed message")
        losses.append(f"{count} would stay archived")
    if report.label_changes:
        losses.append(f"{_counted(report.label_changes, 'label change')} would be lost")
    if mailbox.inbox.needs_reconnect:
        cause, remedy = f"{mailbox.refused_access} for", "Reconnect it first."
    else:
        cause, remedy = f"{report.server} is not taking changes for", "Try again in a while."
    return f"{cause} {mailbox.inbox.name}, so {' and '.join(losses)}. {remedy}"


def _waiting(mailbox: Mailbox, *, is_preview: bool) -> Report:
    report = Report(mailbox.inbox.name, mailbox.provider.name, is_preview)
    unsent, in_doubt = [], []
    states = (*NOT_BEGUN, State.STARTED, State.UNKNOWN, State.HELD)
    for action in mailbox.outbox.in_state(mailbox.id, states):
        if action.kind == Kind.SEND:
            if action.state in NOT_BEGUN:
                unsent.append(action.draft_id or "")
            elif action.state != State.HELD:
                in_doubt.append(action.draft_id or "")
        elif action.verb in REMINDERS:
            continue
        elif action.kind == Kind.LABELS and action.state != State.HELD:
            report.label_changes += 1
        else:
            report.other_changes += 1
    report.cancelled_sends = drafts_named(mailbox, unsent)
    report.sends_in_doubt = drafts_named(mailbox, in_doubt)
    return report


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
