"""Who owes what to whom in a thread. These flags make the brief, `reply` and `waiting`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from index import labels as label
from index.records import NAMED_IN_TO, Flag, Trait
from index.rows import Message
from index.triage.profile import Bucket

_MAY_ASK = Trait.ASKS.value | Trait.UNKNOWN_LANGUAGE.value
_BY_NAME = sum(NAMED_IN_TO)
_PROMISES, _CLOSES = Trait.PROMISES.value, Trait.CLOSES.value
_PASSES_ON = Trait.IS_FORWARD.value | Trait.PASSES_ON.value
_NOT_A_PERSON = Flag.MINE | Flag.NEWSLETTER | Flag.AUTOMATED


class Exchange(NamedTuple):
    """A thread, as far as it bears on what is open."""

    spoken: list[Message]
    """Oldest first, without unsent mail and machines' replies."""
    bounces: list[Message]
    flags: dict[int, int]
    """By key. `mark_open_items` adds to them."""
    names_me: Callable[[list[str]], bool]
    can_be_answered: Callable[[Message], bool]


def mark_open_items(exchange: Exchange, verdict: Bucket | None) -> None:
    """A saved verdict takes the place of the rules."""
    spoken, flags = exchange.spoken, exchange.flags
    if not spoken or verdict in ("fyi", "noise"):
        return
    mine = _last(one for one in spoken if flags[one.key] & Flag.MINE)
    unanswered = [
        one for one in spoken if (not mine or one.key > mine.key) and flags[one.key] & Flag.IN_INBOX
    ]
    to_me = [one for one in unanswered if _is_personal(one, exchange)]
    if verdict == "waiting_on":
        _mark(flags, spoken[-1], Flag.EXPECTED | (Flag.WAITING if spoken[-1] is mine else 0))
        return
    _mark(flags, _last(to_me), Flag.OWED)
    asked = _open_ask(exchange)
    if verdict == "needs_reply":
        in_inbox = (one for one in spoken if flags[one.key] & Flag.IN_INBOX)
        _mark(flags, asked or _last(unanswered) or _last(in_inbox), Flag.ASKED)
        return
    if asked:
        _mark(flags, asked, Flag.ASKED)
    elif unanswered and (last := unanswered[-1]).traits & Trait.WANTS_ACTION.value:
        _mark(flags, last, 0 if flags[last.key] & Flag.NEWSLETTER else Flag.NOTICE)
    if mine and mine.traits & _PROMISES:
        _mark(flags, mine, Flag.PROMISED)
    if not (mine and _mark_my_ask(mine, exchange)):
        _mark_their_promise(exchange)


def asks_me(message: Message, names_me: Callable[[list[str]], bool]) -> bool:
    """For a message with the owner in To."""
    if not message.traits & _BY_NAME:
        return bool(message.traits & _MAY_ASK)
    return any(
        message.traits & NAMED_IN_TO[min(place, len(NAMED_IN_TO) - 1)] and names_me([address])
        for place, address in enumerate(message.to_addresses)
    )


def _open_ask(exchange: Exchange) -> Message | None:
    """Passing a message on to others does not answer it."""
    passed_to: set[str] = set()
    for message in reversed(exchange.spoken):
        flags = exchange.flags[message.key]
        if flags & Flag.MINE:
            if not message.traits & _PASSES_ON:
                return None
            passed_to.update(message.to_addresses, message.cc_addresses)
        elif (
            flags & Flag.IN_INBOX
            and _is_personal(message, exchange)
            and asks_me(message, exchange.names_me)
        ):
            return None if message.sender in passed_to else message
    return None


def _mark_my_ask(mine: Message, exchange: Exchange) -> bool:
    """`mine` is the owner's last message."""
    spoken, flags = exchange.spoken, exchange.flags
    if mine is not spoken[-1]:
        return False
    theirs = _last(one for one in spoken if not flags[one.key] & Flag.MINE)
    ask = _last(
        one
        for one in spoken
        if one.traits & _MAY_ASK
        and (not theirs or one.key > theirs.key)
        and exchange.can_be_answered(one)
    )
    _mark(flags, ask, Flag.WAITING)
    if any(bounce.key > mine.key for bounce in exchange.bounces):
        _mark(flags, mine, Flag.EXPECTED | Flag.BOUNCED)
        return True
    _mark(flags, ask, Flag.EXPECTED)
    return ask is not None


def _mark_their_promise(exchange: Exchange) -> None:
    promise = _last(
        one for one in exchange.spoken if one.traits & _PROMISES and _is_personal(one, exchange)
    )
    if promise and all(one.traits & _CLOSES for one in _later_from(promise, exchange.spoken)):
        _mark(exchange.flags, promise, Flag.EXPECTED)


def _is_personal(message: Message, exchange: Exchange) -> bool:
    is_a_persons = not exchange.flags[message.key] & _NOT_A_PERSON
    return is_a_persons and exchange.names_me(message.to_addresses)


def _later_from(message: Message, spoken: list[Message]) -> list[Message]:
    return [one for one in spoken if one.key > message.key and one.sender == message.sender]


def _mark(flags: dict[int, int], message: Message | None, flag: int) -> None:
    if message and message.labels.isdisjoint(label.DISCARDED):
        flags[message.key] |= flag


def _last(messages: Iterable[Message]) -> Message | None:
    return max(messages, key=lambda message: message.key, default=None)
