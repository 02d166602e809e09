"""From a thread's messages to their verdicts: kind, reply state and ranking terms.

A verdict depends only on the thread, the standing of the people in it and the owner's settings,
never on the clock or on the order in which mail arrived.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from index import labels as label
from index.labels import Labels, pack
from index.records import KIND_FLAGS, Flag, Kind, Nature, Trait
from index.rows import Message, Verdict
from index.store import senders
from index.store.senders import Standing, Tally
from index.triage.open_items import Exchange, asks_me, mark_open_items
from index.triage.profile import Bucket, TriageSettings, mailbox_of, patterns_of
from index.triage.ranking import LABEL_TERMS, UNRANKED_LABELS, Term, weigh

FEW = 4
MANY = 12
"""Counts of recipients. Writing to more than `MANY` people says nothing about any one of them."""
LONG = 2
"""An exchange is long once so many messages have gone before."""

MEANINGFUL_LABELS = {*LABEL_TERMS, *UNRANKED_LABELS, label.DONE.lower()}

_UNRANKED_CATEGORIES = label.CATEGORIES - {label.PERSONAL}
_NEWSLETTERS = (Nature.NEWSLETTER, Nature.LIKELY_NEWSLETTER)
_AUTOMATED = (Nature.AUTOMATED, Nature.LIKELY_AUTOMATED)
_ANSWER_TERMS = {
    senders.IGNORED: Term.IGNORED,
    senders.UNKNOWN: 0,
    senders.SOMETIMES: Term.SOMETIMES_ANSWERED,
    senders.OFTEN: Term.OFTEN_ANSWERED,
    senders.MOSTLY: Term.MOSTLY_ANSWERED,
}

Standings = Callable[[str], Standing]


class Classifier:
    """Applies one owner's addresses and profile to their threads."""

    def __init__(self, settings: TriageSettings) -> None:
        self._settings = settings
        names = {label.DONE: label.DONE.lower(), **settings.label_names}
        self._done = {id for id, name in names.items() if name == label.DONE.lower()}
        self._unranked = {id for id, name in names.items() if name in UNRANKED_LABELS}
        self._label_terms = {id: LABEL_TERMS[n] for id, n in names.items() if n in LABEL_TERMS}
        self._label_terms[label.UNREAD] = Term.UNREAD

    def count(self, thread: list[Message], tallies: defaultdict[str, Tally], sign: int = 1) -> None:
        """Add a thread's share to the tallies, or with a sign of -1 take it away."""
        answered = False
        for message in reversed(thread):
            if not _speaks(message) or label.SPAM in message.labels:
                continue
            if self._is_mine(message):
                answered = True
                recipients = {*message.to_addresses, *message.cc_addresses}
                for address in recipients if len(recipients) <= MANY else ():
                    tallies[address].written += sign
            else:
                tally = tallies[message.sender]
                tally.received += sign
                tally.answered += sign * answered
                tally.newsletters += sign * (message.nature in _NEWSLETTERS)
                tally.automated += sign * (message.nature in _AUTOMATED)

    def correspondents(self, thread: list[Message]) -> set[str]:
        """Everyone whose tally this thread adds to, or whose standing its verdicts depend on."""
        people = {message.sender for message in thread}
        for message in filter(self._is_mine, thread):
            people.update(message.to_addresses, message.cc_addresses)
        return people

    def classify(self, thread: list[Message], standing: Standings) -> None:
        """Set the verdict of each message, from the labels and pending mark that it holds now."""
        spoken = [message for message in thread if _speaks(message)]
        mine = [message for message in spoken if self._is_mine(message)]
        my_last = mine[-1].key if mine else -1
        flags = {m.key: self._flags(m, standing(m.sender), bool(mine)) for m in thread}

        mail = [message for message in thread if message.labels.isdisjoint(label.UNSENT)]
        verdict = self._saved_verdict(spoken)
        if spoken and not spoken[-1].labels.isdisjoint(self._done):
            flags = {key: its | Flag.DONE for key, its in flags.items()}
        else:
            bounces = [message for message in mail if message.traits & Trait.BOUNCE.value]
            can_be_answered = partial(self._awaits_answer, standing=standing)
            exchange = Exchange(spoken, bounces, flags, self._names_me, can_be_answered)
            mark_open_items(exchange, verdict)
        owed = next((message for message in spoken if flags[message.key] & Flag.OWED), None)

        terms, earlier = {}, 0
        for m in thread:
            terms[m.key] = self._terms(m, flags[m.key], standing(m.sender), my_last, earlier)
            earlier += _speaks(m)
        thread_labels: Labels = frozenset().union(*(message.labels for message in mail))
        head = self._head(mail, flags, thread_labels, is_answered=bool(mine))
        for message in thread:
            its_flags, its_terms, ranked = flags[message.key], terms[message.key], (0, "")
            if message is head:
                its_flags |= Flag.HEAD | (0 if verdict in ("fyi", "noise") else Flag.RANKED)
                its_terms |= self._terms_of_labels(thread_labels)
                if owed:
                    its_terms |= terms[owed.key] & (Term.OWED | Term.VIP)
                    its_terms &= ~(Term.BETWEEN_OTHERS | Term.LONG_BETWEEN_OTHERS)
                ranked = (mail[-1].key, pack(thread_labels))
            message.verdict = Verdict(
                message.verdict.labels, its_flags, its_terms, *weigh(its_terms), *ranked
            )

    def _saved_verdict(self, spoken: list[Message]) -> Bucket | None:
        saved = self._settings.corrections.get(spoken[-1].thread) if spoken else None
        return saved.bucket if saved and spoken[-1].key <= saved.seen_key else None

    def _is_mine(self, message: Message) -> bool:
        labels = message.labels
        if not labels.isdisjoint(label.UNSENT):
            return True
        # A contact form writes from the owner to the owner, in a visitor's name.
        to = message.to_addresses
        if message.traits & Trait.REPLY_TO_OUTSIDER.value and len(to) == 1 and self._names_me(to):
            return False
        if label.SENT in labels:
            return True
        # Spam often forges its victim's address.
        return mailbox_of(message.sender) in self._settings.addresses and label.SPAM not in labels

    def _names_me(self, addresses: list[str]) -> bool:
        return not self._settings.addresses.isdisjoint(map(mailbox_of, addresses))

    def _flags(self, message: Message, sender: Standing, i_wrote: bool) -> int:
        labels = message.labels
        flags = message.verdict.flags & Flag.PENDING
        if message.traits & Trait.HAS_ATTACHMENTS:
            flags |= Flag.HAS_ATTACHMENTS
        if message.traits & Trait.NAMES_A_DAY.value:
            flags |= Flag.DATED
        if self._is_mine(message):
            flags |= Flag.MINE
        else:
            flags |= KIND_FLAGS[self._kind(message, sender, i_wrote)]
            if not self._settings.vips.isdisjoint(patterns_of(message.sender)):
                flags |= Flag.VIP
        if label.INBOX not in labels or not labels.isdisjoint(_NOT_IN_INBOX):
            return flags
        unread = label.UNREAD in labels
        if (unread or flags & Flag.VIP) and not flags & Flag.NEWSLETTER:
            flags |= Flag.NEEDS
        if unread and flags & Flag.AUTOMATED:
            flags |= Flag.FADES
        return flags | Flag.IN_INBOX

    def _override(self, address: str) -> Kind | None:
        kinds = self._settings.sender_kinds
        return next((kinds[p] for p in patterns_of(address) if p in kinds), None) if kinds else None

    def _kind(self, message: Message, sender: Standing, i_wrote: bool) -> Kind:
        kind = self._override(message.sender) or self._kind_by_rule(message, sender, i_wrote)
        return "person" if kind == "newsletter" and message.sender in self._settings.vips else kind

    def _kind_by_rule(self, message: Message, sender: Standing, i_wrote: bool) -> Kind:
        nature, labels = message.nature, message.labels
        if nature in (Nature.AUTOMATED, Nature.MACHINE_REPLY):
            return "automated"
        if nature == Nature.NEWSLETTER:
            # Help desks put unsubscribe links on a person's answer.
            return "person" if i_wrote and message.traits & Trait.IS_REPLY else "newsletter"
        if i_wrote:
            return "person"
        if nature == Nature.DISCUSSION or label.FORUMS in labels:
            named = self._names_me(message.to_addresses) or self._names_me(message.cc_addresses)
            return "person" if named else "newsletter"
        if sender.written_to:
            return "person"
        if nature == Nature.LIKELY_NEWSLETTER or label.PROMOTIONS in labels:
            return "newsletter"
        if nature == Nature.LIKELY_AUTOMATED or label.UPDATES in labels or label.SOCIAL in labels:
            return "automated"
        if nature == Nature.DOUBTFUL and sender.frequent and sender.usual_kind == "person":
            return "automated"
        return sender.usual_kind

    def _awaits_answer(self, sent: Message, standing: Standings) -> bool:
        if not sent.labels.isdisjoint(label.DISCARDED):
            return False
        usual: Kind = "automated" if sent.traits & Trait.TO_MACHINES else "person"
        return any(
            (self._override(to) or usual) == "person"
            and (self._override(to) or standing(to).usual_kind) == "person"
            for to in sent.to_addresses or sent.cc_addresses
            if mailbox_of(to) not in self._settings.addresses
        )

    def _terms(
        self, message: Message, flags: int, sender: Standing, my_last: int, earlier: int
    ) -> int:
        """`earlier` counts the messages before it in its thread."""
        terms = self._terms_of_labels(message.labels)
        if flags & Flag.MINE:
            return terms
        if flags & Flag.VIP:
            terms |= Term.VIP
        if flags & Flag.NEWSLETTER:
            return terms | Term.NEWSLETTER
        if flags & Flag.AUTOMATED:
            return terms | Term.AUTOMATED
        if sender.written_to:
            terms |= Term.WRITTEN_OFTEN if sender.written_often else Term.WRITTEN_TO
        if message.key < my_last:
            return terms  # Answered: the rest is about whether to answer.
        if not (sender.written_to and sender.answered == senders.IGNORED):
            terms |= _ANSWER_TERMS[sender.answered]
        if my_last >= 0:
            terms |= Term.IN_MY_THREAD
        terms |= _terms_of_words(message.traits, first=not earlier)
        recipients = len(message.to_addresses) + len(message.cc_addresses)
        if recipients > MANY:
            terms |= Term.TO_MANY
        if not self._names_me(message.to_addresses):
            if message.traits & Trait.IS_REPLY and my_last < 0:
                terms |= Term.LONG_BETWEEN_OTHERS if earlier >= LONG else Term.BETWEEN_OTHERS
            return terms | (Term.ASKS_OTHERS if message.traits & Trait.ASKS else 0)
        if message.traits & Trait.CLOSES:
            return terms
        if flags & Flag.IN_INBOX:
            terms |= Term.OWED
        if message.traits & Trait.ASKS and asks_me(message, self._names_me):
            terms |= Term.WANTS_ANSWER if message.traits & Trait.WANTS_ANSWER else Term.ASKS
        elif message.traits & Trait.ASKS:
            terms |= Term.ASKS_OTHERS
        if message.traits & Trait.GREETS and self._names_me(message.to_addresses[:1]):
            terms |= Term.GREETS_ME
        if len(message.to_addresses) == 1 and recipients <= MANY:
            terms |= Term.ALONE_IN_TO if message.cc_addresses else Term.ONLY_TO_ME
        elif recipients <= FEW:
            terms |= Term.AMONG_FEW
        return terms

    def _terms_of_labels(self, labels: Labels) -> int:
        terms = 0
        for id in labels.intersection(self._label_terms):
            terms |= self._label_terms[id]
        return terms

    def _head(
        self, mail: list[Message], flags: dict[int, int], labels: Labels, *, is_answered: bool
    ) -> Message | None:
        """The message that stands for the thread in the ranking, if the thread is ranked."""
        # Such a label was a guess at the first message, and an answer shows that it matters.
        if not labels.isdisjoint(self._unranked) and not is_answered:
            return None
        # A later message doesn't inherit the label, so new mail brings the thread back.
        latest = _last(m for m in mail if not flags[m.key] & Flag.MINE) or _last(mail)
        if latest is None or not latest.labels.isdisjoint(self._done):
            return None
        candidates = [
            message
            for message in mail
            if flags[message.key] & (Flag.IN_INBOX | Flag.NEWSLETTER) == Flag.IN_INBOX
            and message.labels.isdisjoint(_UNRANKED_CATEGORIES)
        ]
        theirs = (m for m in candidates if _speaks(m) and not flags[m.key] & Flag.MINE)
        return _last(theirs) or _last(candidates)


_NOT_IN_INBOX = label.DISCARDED | {label.DRAFT}


@cache  # IntFlag is slow.
def _terms_of_words(traits: int, first: bool) -> int:
    """What a message's words are worth, whoever it is addressed to."""
    if traits & Trait.CLOSES:
        return 0
    terms = Term.FIRST_PERSON if traits & Trait.FIRST_PERSON else 0
    if traits & Trait.PASSES_ON:
        return terms | Term.PASSED_ON
    if first and not traits & (Trait.IS_REPLY | Trait.IS_FORWARD):
        terms |= Term.OPENS
    return terms


def _speaks(message: Message) -> bool:
    """Unsent mail, bounces and auto-replies neither answer a message nor wait for an answer."""
    return message.nature != Nature.MACHINE_REPLY and message.labels.isdisjoint(label.UNSENT)


def _last(messages: Iterable[Message]) -> Message | None:
    return max(messages, key=lambda message: message.key, default=None)
