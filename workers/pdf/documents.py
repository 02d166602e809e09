"""A user's PDFs, from opening to export."""

import logging
import threading
from pathlib import Path, PurePosixPath
from typing import TypeVar
from weakref import WeakValueDictionary

from msgspec import Raw, msgpack

from index.errors import Conflict, Invalid, TooLarge, Unavailable
from index.state.cipher import Cipher
from index.state.documents import Document
from index.state.stores import Stores
from workers.child_process import Busy, Children, Crashed, Limits, TimedOut
from workers.options import NodeOptions
from workers.pdf.shapes import (
    MAX_FILE_BYTES,
    AddText,
    Edit,
    Fault,
    Job,
    Open,
    Picture,
    Read,
    Render,
    Report,
    SetField,
    Source,
    Viewing,
)

log = logging.getLogger(__name__)

PROGRAM = Path(__file__).with_name("child.py")
LIMITS = Limits(seconds=30, memory_bytes=1 << 30)

_REFUSALS = {refusal.status: refusal for refusal in (Conflict, Invalid, TooLarge, Unavailable)}

Result = TypeVar("Result")


class Documents:
    """Stores open PDFs, and has a child process do whatever parses one."""

    def __init__(self, stores: Stores, options: NodeOptions) -> None:
        self.store = stores.documents
        self.children = Children(PROGRAM, LIMITS)
        self._engine = stores.engine
        self._font = str(options.pdf_font) if options.pdf_font else None
        self._passwords = Cipher(options.secret_key, "pdf password")
        self._editing: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, user_id: str, document_id: str) -> Document:
        return self.store.get(user_id, document_id)

    def open(
        self, user_id: str, filename: str, content: bytes, password: str, viewing: Viewing
    ) -> tuple[Document, Report]:
        require_size(len(content))
        report = self._ask_child(user_id, Open(Source(content, password), viewing), Report)
        sealed = self._passwords.seal(password) if password else None
        pages = len(report.page_sizes)
        document = self.store.create(user_id, filename, report.content or content, pages, sealed)
        return document, report

    def read(
        self, document: Document, pages: list[int], first_line: int | None, viewing: Viewing
    ) -> Report:
        return self.run(document, Read(self.source(document), viewing, pages, first_line), Report)

    def render(self, document: Document, viewing: Viewing) -> list[Picture]:
        return self.run(document, Render(self.source(document), viewing), list[Picture])

    def edit(
        self,
        user_id: str,
        document_id: str,
        ops: list[SetField | AddText],
        viewing: Viewing,
        may_invalidate: bool = False,
    ) -> tuple[Document, Report]:
        # Models send edits side by side. They take turns, so that none is refused as stale.
        with self._lock:
            turn = self._editing.setdefault(f"{user_id} {document_id}", threading.Lock())
        with turn:
            document = self.store.get(user_id, document_id)
            if document.status == "signed":
                raise Conflict("This document is signed, and can no longer be edited.")
            _require_not_waiting(document)
            job = Edit(self.source(document), viewing, ops, may_invalidate)
            report = self.run(document, job, Report)
            with self._engine.begin() as connection:
                return self.store.change(connection, document, content=report.content), report

    def export(
        self, user_id: str, document_id: str, filename: str | None = None
    ) -> tuple[Document, str]:
        """The document, and the name for its file."""
        document = self.store.get(user_id, document_id)
        _require_not_waiting(document)
        if not (name := (filename or "").strip()):
            stem = PurePosixPath(document.filename).name
            stem = stem[:-4] if stem.lower().endswith(".pdf") else stem
            name = f"{stem or 'document'}-{'signed' if document.status == 'signed' else 'filled'}"
        return document, name if name.lower().endswith(".pdf") else f"{name}.pdf"

    def source(self, document: Document) -> Source:
        sealed = document.sealed_password
        password = self._passwords.unseal(sealed, str) if sealed else None
        return Source(document.content, password or "", self._font)

    def run(self, document: Document, job: Job, shape: type[Result]) -> Result:
        return self._ask_child(document.user_id, job, shape)

    def _ask_child(self, user_id: str, job: Job, shape: type[Result]) -> Result:
        try:
            fault, result = self.children.run(job, tuple[Fault | None, Raw], user_id)
        except Busy:
            raise Unavailable("Too many PDFs are being worked on. Try again in a minute.") from None
        except TimedOut:
            raise Invalid(f"This PDF took longer than {LIMITS.seconds} seconds.") from None
        except Crashed:
            memory = f"{LIMITS.memory_bytes >> 20:,} MiB of memory"
            raise Invalid(f"This PDF needs more than {memory}, or is damaged.") from None
        if fault:
            if fault.cause:
                log.info("A PDF was refused: %s", fault.cause)
            raise _REFUSALS[fault.status](fault.message)
        return msgpack.decode(result, type=shape)


def require_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"This file is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for PDFs.")


def _require_not_waiting(document: Document) -> None:
    if document.status == "awaiting_signature":
        raise Conflict(
            "This document is waiting for the user's signature. They can sign or cancel.",
            hint="pdf_request_signature with cancel=true also withdraws the request.",
        )
