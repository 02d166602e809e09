"""What an import's child processes run. It imports little, so that they start small and soon."""

import gc
import pickle
from collections.abc import Callable
from typing import TypeVar

from msgspec import msgpack

from index.packing import PackedMail, packed
from index.records import NewMail
from ingest.archive import ArchivedMail
from ingest.mime import describe, read_body
from workers.child_process import serve

Mail = TypeVar("Mail")
Result = TypeVar("Result")
Work = Callable[[list[Mail]], list[Result]]
Fault = str
"""Why a message has no result."""


def prepare(mails: list[ArchivedMail]) -> list[PackedMail]:
    # Step by step over the whole batch, which keeps each step's code in the processor's cache.
    bodies = [read_body(mail.raw) for mail in mails]
    described = [describe(body) for body in bodies]
    return [
        packed(NewMail(m.id, m.thread_id, m.received_ms, m.labels, parsed, original=m.raw))
        for m, parsed in zip(mails, described, strict=True)
    ]


def attempt(work: Work[Mail, Result], batch: list[Mail]) -> list[Result | Fault]:
    """A fault in our parser must cost one message, not the import."""
    try:
        return list(work(batch))
    except Exception as error:
        if len(batch) == 1:
            from workers.tracebacks import type_and_place

            return [type_and_place(error)]
    return [result for mail in batch for result in attempt(work, [mail])]


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Parsing makes many objects and few cycles.
    # Pickle can name a function, but is several times slower on the results.
    serve(lambda job: msgpack.encode(attempt(*pickle.loads(job))))
