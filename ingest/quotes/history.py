"""Decides which lines of a message only repeat earlier mail."""

import re
from collections.abc import Callable, Sequence

from ingest.mime import markers

_PREFIX = re.compile(r" {0,3}>(?!From )[> \t]*")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_MAX_FOOTER_LINES = 20
_WRAPS_FROM = 64


def strip_quotes(text: str, subject: str = "") -> str:
    """The text without its quoted history. Signatures, inline answers and forwards stay.

    Outlook introduces a forward exactly as it does a quote. The `subject` tells them apart.
    """
    if markers.is_forward_subject(subject):
        return text
    lines = re.split(r"\r\n|\r|\n", text)
    dropped = history_lines(lines)
    if not dropped:
        return text
    above = "\n".join(lines[: dropped.start]).rstrip()
    below = "\n".join(lines[dropped.stop :])
    return f"{above}\n\n{below.strip()}".strip("\n")


def history_lines(raw: Sequence[str], *, marked_as_quote: bool = False) -> range:
    """The lines to drop: one stretch, at the end or above a signature, and never everything."""
    depths, lines = [], []
    for line in raw:
        line = line[: markers.MAX_MARKER]
        prefix = None if markers.opens_unmarked_copy(line.strip()) else _PREFIX.match(line)
        depths.append(prefix[0].count(">") if prefix else 0)
        words = line[prefix.end() :] if prefix else line
        lines.append(" ".join(_INVISIBLE.sub("", words).split()))

    for at in range(1, len(lines) - 1):
        # A program that wraps long lines leaves the rest of a quoted one without its mark.
        previous = lines[at - 1]
        is_wrapped = (
            len(previous) > _WRAPS_FROM and previous[-1] not in ".?!:" and lines[at][:1].islower()
        )
        if is_wrapped and depths[at - 1] and depths[at + 1]:
            depths[at] = depths[at] or depths[at - 1]

    end = len(lines)
    for at, line in enumerate(lines):
        # Apple Mail marks forwarded text as a quote, with its opening line inside or above.
        if depths[at] <= 1 and markers.is_forward(line):
            above = _previous_filled(lines, at)
            opens_quote = above < 0 or not depths[above]
            if not depths[at] or (opens_quote and _attribution_above(lines, depths, at) is None):
                return range(0)
        if line and not depths[at] and (start := _unmarked_start(lines, depths, at)) is not None:
            own = " ".join(raw[n] for n in range(start) if not depths[n])
            if markers.points_below(own):
                return range(0)
            end = _with_rule_above(lines, start)
            break

    quote = _last_quote(lines[:end], depths[:end], marked_as_quote)
    if end < len(lines):
        dropped = range(quote.start if quote and quote.stop == end else end, len(lines))
    else:
        dropped = quote
    if not any(lines[at] and not depths[at] for at in range(dropped.start)):
        return range(0)
    return dropped


def _unmarked_start(lines: list[str], depths: list[int], at: int) -> int | None:
    """Where history without ">" starts, if this line introduces it. It runs to the end."""
    if markers.opens_headers(lines, at):
        # A few clients put Outlook's headers above a marked quote, and answers may follow that.
        for below in range(at + 1, min(at + 12, len(lines))):
            if depths[below]:
                if not _is_header_copy(lines, at, below):
                    break
                return None
        return at
    if markers.opens_unmarked_copy(lines[at]):
        return at
    start = _first_of(
        lines, at, markers.dated_attribution, markers.named_attribution, markers.notes_headers
    )
    if start is None:
        return None
    below = _next_filled(lines, at + 1)
    return None if below < len(lines) and depths[below] else start


def _first_of(
    lines: list[str], at: int, *rules: Callable[[list[str], int], int | None]
) -> int | None:
    return next((start for rule in rules if (start := rule(lines, at)) is not None), None)


def _is_header_copy(lines: list[str], start: int, stop: int) -> bool:
    return all(not line or ":" in line or line.startswith("--") for line in lines[start:stop])


def _last_quote(lines: list[str], depths: list[int], marked_as_quote: bool) -> range:
    """The closing stretch of ">" lines, with its attribution, unless an answer follows it."""
    last = next((at for at in reversed(range(len(lines))) if depths[at]), None)
    if last is None:
        return range(0)
    stop = _next_filled(lines, last + 1)
    footer = [line for line in lines[stop:] if line]
    if footer and (len(footer) > _MAX_FOOTER_LINES or not markers.opens_footer(footer[0])):
        return range(0)

    start = last
    for at in reversed(range(last)):
        if depths[at]:
            start = at
        elif lines[at]:
            break
    if start and lines[start] == ":":
        # A wrapped attribution can end in a line that starts with the address's ">".
        lines[start - 1] += ">:"
        lines[start] = ""
    attribution = _attribution_above(lines, depths, start)
    if attribution is not None:
        return range(_with_rule_above(lines, attribution), stop)

    # With nobody named, ">" may as well be a shell prompt or a passage from a book.
    first = min(_next_filled(lines, start), last)
    is_mail = (
        marked_as_quote
        or max(depths[start : last + 1]) == 2
        or markers.opens_headers(lines, first)
        or any(markers.says_wrote(line) for line in lines)
    )
    above = _previous_filled(lines, start)
    introduced = above >= 0 and lines[above].endswith(":") and not markers.says_wrote(lines[above])
    return range(start, stop) if is_mail and (marked_as_quote or not introduced) else range(0)


def _attribution_above(lines: list[str], depths: list[int], quote: int) -> int | None:
    end = _previous_filled(lines, quote)
    if end < 0 or depths[end]:
        return None
    start = _first_of(
        lines,
        end,
        markers.dated_attribution,
        markers.named_attribution,
        markers.stamped_attribution,
    )
    if start is not None:
        return start
    if markers.is_short_attribution(lines[end]):
        return end
    for at in range(max(end - 10, 0), end + 1):
        if lines[at] and markers.opens_headers(lines, at) and _is_header_copy(lines, at, end + 1):
            return at
    return None


def _with_rule_above(lines: list[str], start: int) -> int:
    above = _previous_filled(lines, start)
    return above if above >= 0 and markers.is_rule(lines[above]) else start


def _next_filled(lines: list[str], at: int) -> int:
    return next((n for n in range(at, len(lines)) if lines[n]), len(lines))


def _previous_filled(lines: list[str], at: int) -> int:
    return next((n for n in reversed(range(at)) if lines[n]), -1)
