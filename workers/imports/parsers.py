"""Child processes that parse a large import, while this one writes it and answers requests."""

import logging
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from types import GenericAlias
from typing import Any, Protocol, TypeVar, get_args, get_type_hints

from msgspec import msgpack

from index.errors import Unavailable
from workers.child_process import Child, Crashed
from workers.imports.parsing import Fault, Work, attempt

log = logging.getLogger(__name__)

CHILDREN = 2
"""More would only wait for the inbox's one writer."""
MESSAGES_AT_ONCE = 500
BYTES_AT_ONCE = 4 << 20
"""Several batches are under way at once, and each takes a few times its size."""

_PROGRAM = Path(__file__).with_name("parsing.py")


class Raw(Protocol):
    raw: bytes


Mail = TypeVar("Mail", bound=Raw)
Result = TypeVar("Result")


class Parsers:
    """Spreads batches of mail over child processes, and keeps their order."""

    def __init__(self) -> None:
        self._children: list[Parser] = []

    def close(self) -> None:
        while self._children:
            self._children.pop().child.end()

    def map(self, work: Work[Mail, Result], mails: Iterable[Mail]) -> Iterator[list[Result | None]]:
        """Batches of results in order, with None for a message that `work` fails on.

        `work` is a module's function, annotated as returning a list of Structs. Mail that fits
        in one batch starts no child.
        """
        for results in self._results(work, _batches(mails)):
            for fault in results:
                if isinstance(fault, Fault):
                    log.error("A message could not be read: %s", fault)
            yield [None if isinstance(result, Fault) else result for result in results]

    def _results(
        self, work: Work[Mail, Result], batches: Iterator[list[Mail]]
    ) -> Iterator[list[Result | Fault]]:
        first = list(islice(batches, CHILDREN))
        if len(first) < 2:
            yield from (attempt(work, batch) for batch in first)
            return
        while len(self._children) < len(first):
            self._children.append(Parser())
        busy = deque(self._children[: len(first)])
        for child in busy:
            child.give(work, first.pop(0))
        for batch in chain(batches, [[]] * len(busy)):
            child = busy.popleft()
            results = child.take()
            if batch:
                # Before the results are used, so that the child works meanwhile.
                child.give(work, batch)
                busy.append(child)
            yield results


class Parser:
    """A child with its batch. If the child crashes, a new one finds the message at fault."""

    def __init__(self) -> None:
        self.child = Child(_PROGRAM)

    def give(self, work: Work[Any, Any], batch: list[Any]) -> None:
        self._job = work, batch
        self.child.send(pickle.dumps(self._job))

    def take(self) -> list[Any]:
        work, batch = self._job
        self._job = work, []
        [result_type] = get_args(get_type_hints(work)["return"])
        shape = GenericAlias(list, result_type | Fault)
        with suppress(Crashed):
            return list(msgpack.decode(self.child.receive(), type=shape))
        if not batch:
            raise Unavailable("The import's child process does not start. Is memory short?")
        self.child.end()
        self.child = Child(_PROGRAM)
        # An empty batch shows whether the fault lies with the mail at all.
        self._ask(work, [])
        if len(batch) == 1:
            return ["it ended the process that parsed it"]
        return [result for mail in batch for result in self._ask(work, [mail])]

    def _ask(self, work: Work[Any, Any], batch: list[Any]) -> list[Any]:
        self.give(work, batch)
        return self.take()


def _batches(mails: Iterable[Mail]) -> Iterator[list[Mail]]:
    batch: list[Mail] = []
    size = 0
    for mail in mails:
        batch.append(mail)
        size += len(mail.raw)
        if len(batch) >= MESSAGES_AT_ONCE or size >= BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
