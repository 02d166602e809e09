"""Guards on sending and approvals, for signed-in pages. No tool may import this.

Every function blocks, and raises a `Refusal` whose text can be shown.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from index.errors import Conflict, Invalid, NotFound
from index.state import guards
from index.state.guards import Guards
from index.state.outbox import Action, Kind, Outbox, State
from ingest.compose import Letter, recipients
from ingest.compose.addresses import MAX_TYPED_CHARS, deliverable
from ingest.display.outline import outline
from ingest.mime import html_to_text
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.scheduler import Scheduler
from workers.mail.drafts import draft_card
from workers.outbox import awaiting
from workers.outbox.new_recipients import new_recipients
from workers.outbox.second_reply import other_reply
from workers.outbox.sending import barred

MAX_ALLOWED = 500

_WORD = re.compile(r"[^\W_]+")
_FIELD = "allowed recipients"
_DOMAIN = re.compile(
    r"""
      "[^"\r\n]*+" | <[^<>\r\n]*+>
    | (?<![^\s,;])\*?@(?P<marked>[^\s,;]++)
    | (?<![^,;\r\n])[ \t]*+(?P<bare>[\w-]++(?>\.[\w-]++)++)[ \t]*+(?![^,;\r\n])
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Waiting:
    """A send that awaits approval. `to` and `subject` are as last synced."""

    id: str
    inbox_id: str
    inbox_name: str
    draft_id: str
    client: str
    asked_at: float
    send_at: float | None
    to: str
    subject: str


@dataclass(frozen=True)
class Approval:
    """`letter` has sender, to, cc, bcc, subject, text, html, files and inline, all untrusted."""

    send: Waiting
    letter: Letter
    revision: str
    barred: list[str]
    """The recipients that are not allowed. With any, it cannot be approved."""
    new_recipients: list[str]
    is_second_reply: bool
    """The thread was answered after this reply was written."""

    @cached_property
    def formatted(self) -> str | None:
        """Its HTML, safe to put in a page. None if it has none, or too much to show."""
        pictures = {one.content_id: (one.mime_type, one.data) for one in self.letter.inline}
        return outline(self.letter.html, pictures.get) if self.letter.html else None

    @property
    def text_says_more(self) -> bool:
        """Whether the plain version has words that the formatted one does not show."""
        shown = set(_WORD.findall(html_to_text(self.formatted or "")))
        return not shown.issuperset(_WORD.findall(self.letter.text))


@dataclass(frozen=True)
class Approvals:
    """Sets a user's guards, and takes their decision on each send that waits for one."""

    mailboxes: Mailboxes
    outbox: Outbox
    scheduler: Scheduler

    def guards_of(self, user_id: str) -> Guards:
        return self.outbox.guards_of(user_id)

    def save_guards(
        self, user_id: str, *, needs_approval: bool, allowed_recipients: str | Iterable[str]
    ) -> Guards:
        """Takes recipients as typed into one box, or as a list. None at all allows everyone."""
        is_text = isinstance(allowed_recipients, str)
        typed = str(allowed_recipients) if is_text else "\n".join(allowed_recipients)
        chosen = Guards(needs_approval, _patterns(typed))
        # Under the outbox's lock: once this returns, no send begins under the old guards.
        with self.outbox.writing() as writer:
            guards.write(writer.connection, user_id, chosen)
        return chosen

    def waiting(self, user_id: str) -> list[Waiting]:
        """Oldest first, with sends that were scheduled before approval was required."""
        chosen = self.guards_of(user_id)
        return [
            _summary(mailbox, action)
            for mailbox, action in sorted(
                (
                    (mailbox, action)
                    for mailbox in self.mailboxes.of(user_id)
                    for action in self.outbox.in_state(
                        mailbox.id, [State.AWAITING, State.SCHEDULED]
                    )
                    if _awaits(action, chosen)
                ),
                key=lambda pair: (pair[1].created_at, pair[1].seq),
            )
        ]

    def approval(self, user_id: str, approval_id: str) -> Approval:
        """With the draft as Gmail has it now. 404 if there is none; 409 if it no longer waits."""
        mailbox, action = self._find(user_id, approval_id)
        letter = awaiting.current_letter(mailbox, action)
        return Approval(
            _summary(mailbox, action),
            letter,
            letter.revision,
            barred(letter, self.guards_of(user_id)),
            new_recipients(self.mailboxes.of(user_id), letter),
            _is_second_reply(mailbox, action, letter),
        )

    def approve(self, user_id: str, approval_id: str, revision: str, again: bool = False) -> None:
        """Let this revision of the draft go, now or at its time. 409 if the draft has changed.

        `again` says that the user was shown that the thread has been answered since.
        """
        mailbox, action = self._find(user_id, approval_id)
        letter = awaiting.current_letter(mailbox, action)
        awaiting.require_as_shown(letter, revision)
        if not (again or action.detail.again) and _is_second_reply(mailbox, action, letter):
            raise Conflict("The thread has been answered since this page was shown. Decide again.")
        awaiting.release(mailbox, action, letter, approved=True, again=again)
        self.scheduler.run_soon("drain", mailbox, mailbox.draft_changes)

    def reject(self, user_id: str, approval_id: str) -> None:
        """The draft is kept."""
        awaiting.reject(*self._find(user_id, approval_id))

    def _find(self, user_id: str, approval_id: str) -> tuple[Mailbox, Action]:
        sends = [one for one in self.outbox.request(user_id, approval_id) if one.kind == Kind.SEND]
        if not sends:
            raise NotFound("There is no such send. Check which account you are signed in as.")
        action = sends[0]
        if not _awaits(action, self.guards_of(user_id)):
            outcomes = {
                State.DONE: "It was sent.",
                State.CANCELLED: "It was cancelled.",
                State.REJECTED: "It was rejected.",
            }
            outcome = outcomes.get(action.state) or action.error or "It is on its way."
            raise Conflict(f"{awaiting.DECIDED} {outcome}")
        return self.mailboxes.one(user_id, action.inbox_id), action


def _is_second_reply(mailbox: Mailbox, action: Action, letter: Letter) -> bool:
    assert action.draft_id
    return other_reply(mailbox, action.draft_id, letter) is not None


def _awaits(action: Action, chosen: Guards) -> bool:
    will_ask = chosen.needs_approval and action.state == State.SCHEDULED
    return action.kind == Kind.SEND and (
        action.state == State.AWAITING or (will_ask and not action.detail.approved)
    )


def _summary(mailbox: Mailbox, action: Action) -> Waiting:
    assert action.draft_id
    card = draft_card(mailbox, action.draft_id)
    envelopes = [
        mail.envelope for mail in mailbox.index.parsed([card.key] if card else []).values()
    ]
    return Waiting(
        id=action.id,
        inbox_id=mailbox.id,
        inbox_name=mailbox.inbox.name,
        draft_id=action.draft_id,
        client=action.client,
        asked_at=action.created_at,
        send_at=action.due_at,
        to=", ".join(person.address for envelope in envelopes for person in envelope.to),
        subject=envelopes[0].subject if envelopes else "",
    )


def _patterns(typed: str) -> tuple[str, ...]:
    if len(typed) > MAX_TYPED_CHARS:
        raise Invalid(f"The {_FIELD} are longer than {MAX_TYPED_CHARS:,} characters.")
    domains = []

    def take(found: re.Match[str]) -> str:
        if not (domain := found["marked"] or found["bare"]):
            return found[0]
        address = deliverable(f"a@{domain.removesuffix('.')}")
        if address is None:
            raise Invalid(f"{found[0].strip()[:200]!r} is not a domain such as @example.com.")
        domains.append(address[1:])
        return "\n"

    people = recipients(_DOMAIN.sub(take, typed), _FIELD)
    patterns = tuple(sorted({*domains, *(person.address.lower() for person in people)}))
    if len(patterns) > MAX_ALLOWED:
        raise Invalid(f"There can be at most {MAX_ALLOWED} {_FIELD}. Use an @domain.")
    return patterns
