"""The "reread this inbox" job: it applies newer rules to stored mail, and indexes attached files.

It works from an inbox's own files, on a thread of its own, so it costs no quota and delays no sync.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from index.byte_budget import MIB, ByteBudget
from index.records import FileText, ParsedMail, Todo
from ingest.mime import describe, parse_mail
from ingest.mime.body import nodes_of
from ingest.mime.documents import documents
from workers.extract.documents import NO_TEXT_LAYER
from workers.extract.errors import NoText
from workers.extract.text import Extractor
from workers.inboxes.mailbox import Mailbox
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

MOST_FILES = 20
CHARS_A_FILE = 100_000
CHARS_A_MESSAGE = 300_000
_AT_ONCE = 200
_STEP_SECONDS = 0.5
_STEP_CHARS = 4 * MIB
_COPIES = 3

_Read = Callable[[ParsedMail, bytes | None], ParsedMail]


class Rereader:
    """Works off the `Todo` of each inbox, newest mail first, in bounded steps."""

    def __init__(self, budget: ByteBudget) -> None:
        self.extractor = Extractor()
        """Its own, so that a user who asks for a file does not wait for this job's."""
        self._budget = budget

    def __call__(self, mailbox: Mailbox) -> None:
        with mailbox.working_on("reread"):
            if mailbox.is_due("reread"):
                mailbox.reread.run_if_due(partial(self._step, mailbox))

    def finish(self, mailbox: Mailbox, kind: Todo, progress: Callable[[int, int], None]) -> None:
        """Do all of one kind of work on this thread."""
        total = mailbox.index.todo_counts.get(kind, 0)
        with mailbox.working_on("reread"):
            while total and self._work_on(mailbox, kind):
                progress(total - mailbox.index.todo_counts.get(kind, 0), total)

    def _step(self, mailbox: Mailbox) -> float | None:
        if mailbox.imports_running:
            return 1
        waiting = mailbox.index.todo_counts
        kinds = (kind for kind in (Todo.REREAD, Todo.FILES) if kind in waiting)
        return 0 if any(self._work_on(mailbox, kind) for kind in kinds) else None

    def _work_on(self, mailbox: Mailbox, kind: Todo) -> bool:
        """False if there was nothing left."""
        index, user_id = mailbox.index, mailbox.inbox.user_id
        read: _Read = _reread if kind == Todo.REREAD else partial(self._with_files, user_id)
        deadline, chars = time.monotonic() + _STEP_SECONDS, 0
        done, results = [], {}
        for key in index.todo(kind, _AT_ONCE):
            done.append(key)
            for mail in index.as_added([key]):
                with self._budget.reserve(user_id, _COPIES * mail.parsed.body.size):
                    if new := _attempt(read, mail.parsed, index.original(key)):
                        results[mail.id] = new
                        chars += len(new.text) + sum(len(one.text) for one in new.files or ())
            if time.monotonic() > deadline or chars > _STEP_CHARS:
                break
        index.finish_todo(kind, done, results)
        return bool(done)

    def _with_files(self, user_id: str, mail: ParsedMail, raw: bytes | None) -> ParsedMail:
        nodes, files, room = nodes_of(raw or b""), [], CHARS_A_MESSAGE
        for part in documents(mail.body.root)[:MOST_FILES]:
            if room and (node := nodes.get(part.part_id)):
                charset = node.parameters.get("charset", "")
                with suppress(NoText):
                    file = (part.mime_type, part.filename, node.content(), charset)
                    text = self.extractor.text(user_id, *file)[: min(room, CHARS_A_FILE)]
                    if text != NO_TEXT_LAYER:
                        files.append(FileText(part.filename, text))
                        room -= len(text)
        return replace(mail, files=files)


def _reread(mail: ParsedMail, raw: bytes | None) -> ParsedMail:
    return replace(parse_mail(raw) if raw else describe(mail.body), files=mail.files)


def _attempt(read: _Read, mail: ParsedMail, raw: bytes | None) -> ParsedMail | None:
    """A fault in our parser must cost one message its new reading, and not stop the inbox."""
    try:
        return read(mail, raw)
    except Exception as error:
        log.warning("A message could not be read again: %s", type_and_place(error))
        return None
