"""How much a message matters: one function of its stored terms and the clock.

    score = boost + signals * fade(age) + RECENCY * max(0, 1 - age / one week)

`boost` sums the terms that come from labels, which the user set and which hold at any age.
`signals` sums the terms that the index infers; they fade to a quarter over three weeks.
"""

from functools import lru_cache
from typing import NamedTuple

from index.clock import DAY, HOUR
from index.sort_key import KEYS_PER_SECOND, key_at, time_of

RECENCY = 0.15
RECENCY_SPAN = 7 * DAY
FADE_FLOOR = 0.25
FADE_SPAN = 28 * DAY


class Term:
    """Bits for the terms of a score. Stored."""

    NEEDS_REPLY = 1 << 0
    UNREAD = 1 << 1
    CUSTOMER = 1 << 2
    TO_DO = 1 << 3
    TRAVEL = 1 << 4
    VIP = 1 << 5
    OWED = 1 << 6
    ASKS = 1 << 7
    ONLY_TO_ME = 1 << 8
    AMONG_FEW = 1 << 9
    IN_MY_THREAD = 1 << 10
    MOSTLY_ANSWERED = 1 << 11
    OFTEN_ANSWERED = 1 << 12
    SOMETIMES_ANSWERED = 1 << 13
    WRITTEN_OFTEN = 1 << 14
    WRITTEN_TO = 1 << 15
    IGNORED = 1 << 16
    TO_MANY = 1 << 17
    AUTOMATED = 1 << 18
    NEWSLETTER = 1 << 19
    ALONE_IN_TO = 1 << 20
    ASKS_OTHERS = 1 << 21
    BETWEEN_OTHERS = 1 << 22
    WANTS_ANSWER = 1 << 23
    OPENS = 1 << 24
    FIRST_PERSON = 1 << 25
    PASSED_ON = 1 << 26
    LONG_BETWEEN_OTHERS = 1 << 27
    GREETS_ME = 1 << 28


class Weight(NamedTuple):
    points: float
    reason: str
    when: str = ""
    """For the reference page. `classify.py` has the exact rule."""
    fades: bool = True


WEIGHTS = {
    Term.NEEDS_REPLY: Weight(1.0, "Labelled Needs Reply", fades=False),
    Term.VIP: Weight(0.8, "From a VIP"),
    Term.OWED: Weight(0.4, "You haven't replied", "You are in To, and it is more than thanks"),
    Term.WANTS_ANSWER: Weight(0.4, "Asks for your answer", "A question, with you in To"),
    Term.ASKS: Weight(0.2, "Asks you something", "Any other request, with you in To"),
    Term.ASKS_OTHERS: Weight(0.1, "Asks a question", "Either, put to someone else"),
    Term.IN_MY_THREAD: Weight(0.25, "You wrote in this thread"),
    Term.OPENS: Weight(0.1, "Starts a conversation", "It is no reply, forward or FYI"),
    Term.MOSTLY_ANSWERED: Weight(0.45, "You usually answer this sender", "At a rate of 50%"),
    Term.OFTEN_ANSWERED: Weight(0.3, "You often answer this sender", "At a rate of 30%"),
    Term.SOMETIMES_ANSWERED: Weight(0.15, "You have answered this sender", "At a rate of 15%"),
    Term.WRITTEN_OFTEN: Weight(0.15, "You often write to them", "At least 5 messages"),
    Term.WRITTEN_TO: Weight(0.1, "You have written to them", "Among at most 12 people"),
    Term.ONLY_TO_ME: Weight(0.25, "Only to you"),
    Term.ALONE_IN_TO: Weight(0.25, "To you, with others in Cc", "At most 12 recipients"),
    Term.AMONG_FEW: Weight(0.1, "To you and a few others", "At most 4 recipients"),
    Term.GREETS_ME: Weight(0.15, "Greets you by name", "You are first in To"),
    Term.FIRST_PERSON: Weight(0.1, "Written personally", "It is in the first person"),
    Term.CUSTOMER: Weight(0.3, "Labelled Customer/Prospect", fades=False),
    Term.TO_DO: Weight(0.25, "Labelled To Do", fades=False),
    Term.TRAVEL: Weight(0.2, "Labelled Travel", fades=False),
    Term.UNREAD: Weight(0.3, "Unread", fades=False),
    Term.IGNORED: Weight(-0.15, "You rarely answer this sender", "Under 4%, and never written to"),
    Term.TO_MANY: Weight(-0.15, "Sent to many people", "More than 12 recipients"),
    Term.PASSED_ON: Weight(-0.15, "Passed on for information", "An FYI that asks nothing"),
    Term.BETWEEN_OTHERS: Weight(-0.2, "A reply between others", "You are not in To or the thread"),
    Term.LONG_BETWEEN_OTHERS: Weight(-0.35, "A long exchange between others", "From its third"),
    Term.AUTOMATED: Weight(-0.2, "Automated", "Only labels and VIPs count besides"),
    Term.NEWSLETTER: Weight(-0.3, "Newsletter", "Only labels and VIPs count besides"),
}
"""In the order in which reasons are given."""

LABEL_TERMS = {
    "needs reply": Term.NEEDS_REPLY,
    "customer/prospect": Term.CUSTOMER,
    "to do": Term.TO_DO,
    "travel": Term.TRAVEL,
}
UNRANKED_LABELS = frozenset(
    {
        "newsletter",
        "promotion",
        "marketing",
        "notifications",
        "product updates",
        "marketing/webinar",
        "webinar",
        "cold outbound",
        "nps survey",
        "survey",
    }
)
"""A thread with a message under one of these names is not ranked, until the owner writes in it."""

_FADE_KEYS = FADE_SPAN * KEYS_PER_SECOND
_RECENCY_KEYS = RECENCY_SPAN * KEYS_PER_SECOND


def score_sql(now: float) -> str:
    """The score, as an expression on the `messages` table."""
    age = f"greatest({key_at(now)} - key, 0)"
    fade = f"greatest({FADE_FLOOR}::DOUBLE, 1 - {age} / {_FADE_KEYS})"
    recency = f"{RECENCY}::DOUBLE * greatest(0, 1 - {age} / {_RECENCY_KEYS})"
    return f"boost + signals * {fade} + {recency}"


@lru_cache(maxsize=4096)
def weigh(terms: int) -> tuple[float, float]:
    """The (boost, signals) of a set of terms."""
    weights = [weight for term, weight in WEIGHTS.items() if terms & term]
    return (
        round(sum(weight.points for weight in weights if not weight.fades), 6),
        round(sum(weight.points for weight in weights if weight.fades), 6),
    )


def reasons(terms: int, key: int, now: float) -> list[str]:
    age = now - time_of(key)
    return [*_reasons(terms), _age(age)] if age < RECENCY_SPAN else list(_reasons(terms))


@lru_cache(maxsize=4096)
def _reasons(terms: int) -> tuple[str, ...]:
    return tuple(weight.reason for term, weight in WEIGHTS.items() if terms & term)


def _age(seconds: float) -> str:
    if seconds < HOUR:
        return "Just now"
    if seconds < DAY:
        return f"{int(seconds // HOUR)}h ago"
    return "1 day ago" if seconds < 2 * DAY else f"{int(seconds // DAY)} days ago"
