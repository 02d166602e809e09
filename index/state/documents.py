"""PDFs that are being filled or signed, and the record of attempts to sign them."""

import hashlib
import secrets
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Double,
    Engine,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from index.clock import HOUR, Clock
from index.errors import Conflict, NotFound, TooLarge
from index.state.database import metadata
from index.state.users import owner_column

KEPT_HOURS = 72
MAX_BYTES_PER_USER = 1 << 30

Status = Literal["open", "awaiting_signature", "signed"]

documents = Table(
    "documents",
    metadata,
    Column("id", String, primary_key=True),
    owner_column(),
    Column("filename", String, nullable=False),
    Column("status", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("page_count", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("sha256", String, nullable=False),
    Column("sealed_password", Text),
    Column("placement", Text),
    Column("token_hash", String),
    Column("signed_by", String),
    Column("signed_at", Double),
    Column("expires_at", Double, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("documents_by_user", "user_id"),
)
signing_attempts = Table(
    "signing_attempts",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    owner_column(),
    Column("document_id", String, nullable=False),
    Column("attempted_at", Double, nullable=False),
    Column("outcome", String, nullable=False),
    Column("record", JSON, nullable=False),
    Index("signing_attempts_by_document", "user_id", "document_id"),
)
seals = Table(
    "seals",
    metadata,
    Column("id", String, primary_key=True),
    Column("sealed_key", Text, nullable=False),
)


@dataclass(frozen=True)
class Document:
    id: str
    user_id: str
    filename: str
    page_count: int
    size: int
    sha256: str
    expires_at: float
    content: bytes = field(repr=False)
    status: Status = "open"
    version: int = 1
    """Grows with each change of content, status or placement."""
    sealed_password: str | None = None
    placement: str | None = None
    token_hash: str | None = None
    signed_by: str | None = None
    signed_at: float | None = None


@dataclass(frozen=True)
class Attempt:
    attempted_at: float
    outcome: str
    record: dict[str, Any]


class DocumentStore:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def create(
        self,
        user_id: str,
        filename: str,
        content: bytes,
        page_count: int,
        sealed_password: str | None,
    ) -> Document:
        document = Document(
            id=secrets.token_hex(16),
            user_id=user_id,
            filename=filename,
            page_count=page_count,
            sealed_password=sealed_password,
            expires_at=self._expiry(),
            **_stored(content),
        )
        row = {column.name: getattr(document, column.name) for column in fields(document)}
        held = select(func.coalesce(func.sum(documents.c.size), 0)).where(*self._live(user_id))
        with self._engine.begin() as connection:
            if connection.execute(held).scalar_one() + len(content) > MAX_BYTES_PER_USER:
                raise TooLarge(
                    f"Your open PDFs take {MAX_BYTES_PER_USER >> 20:,} MiB, which is the limit. "
                    f"Each is removed {KEPT_HOURS} hours after its last change."
                )
            connection.execute(insert(documents), row)
        return document

    def get(self, user_id: str, document_id: str) -> Document:
        wanted = document_id.strip().lower()
        query = select(documents).where(documents.c.id == wanted, *self._live(user_id))
        with self._engine.connect() as connection:
            row = connection.execute(query).first() if wanted.isalnum() else None
        if row is None:
            raise NotFound(
                f"There is no document {document_id[:64]!r}. Documents are removed {KEPT_HOURS} "
                "hours after their last change.",
                hint="Open the attachment again with pdf_open.",
            )
        return Document(**row._mapping)

    def change(self, connection: Connection, document: Document, **values: Any) -> Document:
        """Fails if anything else changed the document since it was read."""
        if "content" in values:
            values |= _stored(values["content"])
        values |= {"version": document.version + 1, "expires_at": self._expiry()}
        self._update(connection, document, values)
        return replace(document, **values)

    def set_token(self, document: Document, token_hash: str) -> None:
        with self._engine.begin() as connection:
            self._update(connection, document, {"token_hash": token_hash})

    def record_attempt(
        self, connection: Connection, document: Document, outcome: str, record: dict[str, Any]
    ) -> None:
        row = {"user_id": document.user_id, "document_id": document.id, "record": record}
        connection.execute(
            insert(signing_attempts), row | {"attempted_at": self._clock(), "outcome": outcome}
        )

    def attempts(self, user_id: str, document_id: str) -> list[Attempt]:
        """Oldest first. They outlive the document."""
        table = signing_attempts.c
        query = (
            select(table.attempted_at, table.outcome, table.record)
            .where(table.user_id == user_id, table.document_id == document_id)
            .order_by(table.seq)
        )
        with self._engine.connect() as connection:
            return [Attempt(*row) for row in connection.execute(query)]

    def purge(self) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(documents).where(documents.c.expires_at <= self._clock()))

    def seal(self, seal_id: str) -> str | None:
        with self._engine.connect() as connection:
            row = connection.execute(select(seals).where(seals.c.id == seal_id)).first()
        return row.sealed_key if row else None

    def keep_seal(self, seal_id: str, sealed_key: str) -> str:
        """The one that is kept, which is another node's if that was first."""
        try:
            with self._engine.begin() as connection:
                connection.execute(insert(seals), {"id": seal_id, "sealed_key": sealed_key})
        except IntegrityError:
            return self.seal(seal_id) or sealed_key
        return sealed_key

    def _update(self, connection: Connection, document: Document, values: dict[str, Any]) -> None:
        unchanged = (documents.c.id == document.id, documents.c.version == document.version)
        if not connection.execute(update(documents).where(*unchanged).values(values)).rowcount:
            raise Conflict("Another request changed this document meanwhile. Try again.")

    def _live(self, user_id: str) -> tuple[Any, ...]:
        return documents.c.user_id == user_id, documents.c.expires_at > self._clock()

    def _expiry(self) -> float:
        return self._clock() + KEPT_HOURS * HOUR


def _stored(content: bytes) -> dict[str, Any]:
    return {"content": content, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
