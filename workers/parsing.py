"""What an import's child processes run. It imports little, so that they start small and soon."""

import gc
import pickle
import sys
from collections.abc import Callable
from typing import TypeVar

from msgspec import msgpack

from index.bodies import PackedMail, packed
from index.records import NewMail
from ingest.archive import ArchivedMail
from ingest.mime import parse_mail

Mail = TypeVar("Mail")
Result = TypeVar("Result")


Fault = str
"""Why a message has no result."""


def prepare(mail: ArchivedMail) -> PackedMail:
    parsed = parse_mail(mail.raw)
    return packed(
        NewMail(mail.id, mail.thread_id, mail.received_ms, mail.labels, parsed, original=mail.raw)
    )


def attempt(work: Callable[[Mail], Result], batch: list[Mail]) -> list[Result | Fault]:
    results: list[Result | Fault] = []
    for mail in batch:
        try:
            results.append(work(mail))
        except Exception as error:
            from workers.queue import type_and_place

            # A fault in our parser must cost one message, not the import.
            results.append(type_and_place(error))
    return results


def serve() -> None:
    """Answers batches until a pipe fails, as both do when the parent dies."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)  # Parsing makes many objects and few cycles.
    while True:
        # Pickle can name a function, but is several times slower on the results.
        pickle.dump(msgpack.encode(attempt(*pickle.load(sys.stdin.buffer))), answers)
        answers.flush()
