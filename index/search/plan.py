"""A query as tests of words and of rows, with all that FTS5 can answer alone in one test."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from index import labels
from index.labels import LabelList
from index.records import Trait
from index.search import query
from index.search.folding import split
from index.search.words import mailbox_word, whole_word
from index.sort_key import key_at
from index.store.tables import among_sql


class WordTest(NamedTuple):
    """An FTS5 expression. FTS5 has no plain NOT, so `wanted` says if it must match or must not."""

    expression: str
    wanted: bool = True


class RowTest(NamedTuple):
    """A condition on the `messages` table, in SQL."""

    sql: str
    parameters: tuple[str, ...] = ()


class Mixed(NamedTuple):
    every: bool
    """All the parts must hold; otherwise any."""
    parts: tuple["Plan", ...]


Plan: TypeAlias = bool | WordTest | RowTest | Mixed

_COLUMNS = {
    "": "- {list deliveredto}",
    "from": "sender",
    "to": "{recipient cc bcc}",
}


def plan_of(asked: query.Query, known: LabelList) -> Plan:
    """Selects the mail that matches whatever the unanswerable operators would give."""
    parts = [_plan(asked.tree, True, known)]
    if not asked.includes_spam_trash:
        parts.append(_negated(_labelled(*sorted(labels.DISCARDED))))
    return _narrowed(_combined(True, parts))


def word_tests(plan: Plan) -> Iterator[WordTest]:
    if isinstance(plan, WordTest):
        yield plan
    elif isinstance(plan, Mixed):
        for part in plan.parts:
            yield from word_tests(part)


def replacing(plan: Plan, answer: Callable[[WordTest], Plan]) -> Plan:
    if isinstance(plan, Mixed):
        return _combined(plan.every, [replacing(part, answer) for part in plan.parts])
    return answer(plan) if isinstance(plan, WordTest) else plan


def _plan(node: query.Node, wanted: bool, known: LabelList) -> Plan:
    if isinstance(node, query.Not):
        return _plan(node.part, not wanted, known)
    if isinstance(node, query.AllOf | query.AnyOf):
        every = isinstance(node, query.AllOf) == wanted
        return _combined(every, [_plan(part, wanted, known) for part in node.parts])
    if isinstance(node, query.Unanswerable):
        # Of the mail that we know nothing about, neither it nor its opposite is sure.
        return RowTest(among_sql("key", node.also)) if wanted and node.also else False
    test = _test(node, known)
    return test if wanted else _negated(test)


def _test(term: query.Term, known: LabelList) -> Plan:
    match term:
        case query.Words(operator):
            return _within(operator, _phrase(term))
        case query.Around(first, second, distance):
            return _within(first.operator, f"NEAR({_phrase(first)} {_phrase(second)}, {distance})")
        case query.Me(operator, addresses):
            mine = " OR ".join(f'"{mailbox_word(address)}"' for address in addresses)
            return _within(operator, f"({mine})")
        case query.MessageId(id):
            return _within("rfc822msgid", f'"{whole_word(id)}"')
        case query.SystemLabel(id):
            return _labelled(id)
        case query.UserLabel():
            return _labelled(*term.ids(known))
        case query.Date(after, seconds):
            return RowTest(f"key {'>=' if after else '<'} {key_at(seconds)}")
        case query.Size(larger, size):
            return RowTest(f"size {'>' if larger else '<'} {size}")
        case query.Judged():
            return _judged(term)
        case _:
            return _state(term, known)


def _judged(term: query.Judged) -> Plan:
    if term.keys is not None:
        return RowTest(among_sql("key", term.keys))
    tests = {
        f"flags & {term.flags} > 0": term.flags,
        f"flags & {term.without} = 0": term.without,
        f"traits & {term.traits} > 0": term.traits,
    }
    return RowTest(" AND ".join(sql for sql, bits in tests.items() if bits))


def _state(state: query.Term, known: LabelList) -> Plan:
    match state:
        case query.ANYWHERE:
            return True
        case query.ARCHIVED:
            return _negated(_labelled(labels.DRAFT, *sorted(labels.PLACES)))
        case query.PRIMARY:
            # Mail from an archive, or from an account without tabs, has no category.
            uncategorised = _negated(_labelled(*sorted(labels.CATEGORIES)))
            in_inbox = _combined(True, [_labelled(labels.INBOX), uncategorised])
            return _combined(False, [_labelled(labels.PERSONAL), in_inbox])
        case query.HAS_ATTACHMENT:
            return RowTest(f"traits & {Trait.HAS_ATTACHMENTS:d} > 0")
    labelled = _labelled(*(id for id, _ in known.user_labels()))
    return labelled if state == query.HAS_USER_LABELS else _negated(labelled)


def _phrase(words: query.Words) -> str:
    # Words hold no ASCII punctuation, so nothing in them can end the string.
    return f'"{" ".join(split(words.text))}"'


def _within(operator: str, expression: str) -> WordTest:
    return WordTest(f"{_COLUMNS.get(operator, operator)} : {expression}")


def _labelled(*ids: str) -> Plan:
    """Has any of these labels."""
    return _combined(False, [RowTest("contains(labels, ?)", (labels.pack([id]),)) for id in ids])


def _negated(test: Plan) -> Plan:
    if isinstance(test, bool):
        return not test
    if isinstance(test, WordTest):
        return WordTest(test.expression, not test.wanted)
    if isinstance(test, RowTest):
        return RowTest(f"NOT ({test.sql})", test.parameters)
    return Mixed(not test.every, tuple(map(_negated, test.parts)))


def _combined(every: bool, parts: list[Plan]) -> Plan:
    flat = [
        one
        for part in parts
        for one in (part.parts if isinstance(part, Mixed) and part.every == every else [part])
    ]
    if any(part is (not every) for part in flat):
        return not every
    kept: list[Plan] = []
    if words := [part for part in flat if isinstance(part, WordTest)]:
        kept.append(_one_word_test(every, words))
    if rows := [part for part in flat if isinstance(part, RowTest)]:
        kept.append(_one_row_test(every, rows))
    kept += [part for part in flat if isinstance(part, Mixed)]
    if not kept:
        return every
    return kept[0] if len(kept) == 1 else Mixed(every, tuple(kept))


def _one_row_test(every: bool, tests: list[RowTest]) -> RowTest:
    if len(tests) == 1:
        return tests[0]

    sql = (" AND " if every else " OR ").join(f"({test.sql})" for test in tests)
    return RowTest(sql, tuple(value for test in tests for value in test.parameters))


def _one_word_test(every: bool, tests: list[WordTest]) -> WordTest:
    if len(tests) == 1:
        return tests[0]
    # `a OR -b` is `-(b NOT a)`, so both kinds come down to what must and what must not match.
    needed = [test.expression for test in tests if test.wanted == every]
    barred = [test.expression for test in tests if test.wanted != every]
    if not needed:
        return WordTest(_listed("OR", barred), not every)
    if not barred:
        return WordTest(_listed("AND", needed), every)
    return WordTest(" NOT ".join([_listed("AND", needed), *(f"({one})" for one in barred)]), every)


def _listed(keyword: str, expressions: list[str]) -> str:
    # Longest first, deep nesting takes the least of FTS5's small parser stack.
    return f" {keyword} ".join(f"({one})" for one in sorted(expressions, key=len, reverse=True))


def _narrowed(plan: Plan) -> Plan:
    """Where every match has certain words, look for the other words only beside those."""
    if not (isinstance(plan, Mixed) and plan.every):
        return plan
    needed, *rest = plan.parts
    if not (isinstance(needed, WordTest) and needed.wanted):
        return plan

    def beside(test: WordTest) -> WordTest:
        return WordTest(_listed("AND", [needed.expression, test.expression]), test.wanted)

    return Mixed(True, (needed, *(replacing(part, beside) for part in rest)))
