"""Asking for a signature, and signing once a person has given their name and consent."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

import msgspec

from index.clock import Clock
from index.errors import Conflict, Forbidden, Invalid, Refusal
from index.state.cipher import Cipher
from index.state.documents import Attempt, Document
from index.state.stores import Stores
from workers.options import NodeOptions
from workers.pdf.documents import Documents
from workers.pdf.shapes import Place, Placement, Spot, Stamp, Unsealed

if TYPE_CHECKING:
    from workers.pdf.seal import Seal

MAX_NAME = 120
CONSENT = "I agree to sign this document electronically, with my typed name as my signature."

Channel = Literal["app", "web", "elicitation", "rest", "agent"]
"""The last two can only cancel."""
_REOPENED = {"status": "open", "placement": None, "token_hash": None}


@dataclass(frozen=True)
class Intent:
    """What a person entered, and where."""

    typed_name: str
    consent: bool
    channel: Channel
    client: str
    token: str = ""
    """In the `app` channel, the view's proof."""
    version: int | None = None
    """In the `web` and `elicitation` channels, the version of the document that was shown."""
    confirmed_via_elicitation: bool = False

    @property
    def name(self) -> str:
        return " ".join(self.typed_name.split())


class Signing:
    """Freezes a document for a signature, checks the person's consent, and records each try."""

    def __init__(
        self, stores: Stores, documents: Documents, options: NodeOptions, clock: Clock
    ) -> None:
        self._engine = stores.engine
        self._documents = documents
        self._store = stores.documents
        self._options = options
        self._clock = clock

    def url(self, document: Document) -> str:
        return f"{self._options.public_url}/sign/{document.id}"

    def attempts(self, document: Document) -> list[Attempt]:
        return self._store.attempts(document.user_id, document.id)

    def request(self, document: Document, spot: Spot, may_invalidate: bool = False) -> Document:
        """Freeze the document until the person answers. A repeat keeps the first placement."""
        if document.status != "open":
            return document
        job = Place(self._documents.source(document), spot, may_invalidate)
        placed = msgspec.json.encode(self._documents.run(document, job, Placement)).decode()
        with self._engine.begin() as connection:
            return self._store.change(
                connection, document, status="awaiting_signature", placement=placed
            )

    def new_token(self, document: Document) -> str:
        """A token for one signature of this request. It replaces any earlier one."""
        token = secrets.token_urlsafe(32)
        self._store.set_token(document, _hash(token))
        return token

    def cancel(self, document: Document, channel: Channel, client: str) -> Document:
        if document.status == "signed":
            raise Conflict("This document is already signed.")
        if document.status == "open":
            return document
        record = self._record(document, Intent("", False, channel, client))
        with self._engine.begin() as connection:
            self._store.record_attempt(connection, document, "cancelled", record)
            return self._store.change(connection, document, **_REOPENED)

    def check(self, document: Document, intent: Intent) -> None:
        """Refuse, on the record, what `sign` would refuse without opening the file."""
        try:
            self._check(document, intent)
        except Refusal as refusal:
            self._note_refusal(document, intent, refusal)
            raise

    def sign(self, document: Document, intent: Intent) -> Document:
        """The caller vouches that `intent` came from the person, through its channel."""
        self.check(document, intent)
        now = self._clock()
        record = self._record(document, intent) | {"signed_at_utc": utc(now)}
        placement = placement_of(document)
        assert placement
        try:
            seal = self.seal()
            source, audit = self._documents.source(document), json.dumps(record)
            job = Stamp(
                source, placement, intent.name, now, document.sha256, audit, seal.reserved_bytes
            )
            content = seal.close(self._documents.run(document, job, Unsealed))
            with self._engine.begin() as connection:
                signed = self._store.change(
                    connection,
                    document,
                    status="signed",
                    content=content,
                    token_hash=None,
                    signed_by=intent.name,
                    signed_at=now,
                )
                record["signed_sha256"] = signed.sha256
                self._store.record_attempt(connection, document, "signed", record)
        except Refusal as refusal:
            self._note_refusal(document, intent, refusal)
            raise
        return signed

    def seal(self) -> "Seal":
        """Read anew each time, so that a renewed certificate needs no restart."""
        from workers.pdf.seal import Seal, generate, unusable

        options, now = self._options, self._clock()
        if options.pdf_certificate:
            try:
                bundle = options.pdf_certificate.read_bytes()
            except OSError:
                raise unusable("cannot be read") from None
            return Seal(bundle, options.pdf_certificate_password, now)
        cipher = Cipher(options.secret_key, "pdf seal")
        # A new secret key cannot open the old seal, so each has its own.
        seal_id = hmac.new(options.secret_key.encode(), b"pdf seal", "sha256").hexdigest()
        sealed = self._store.seal(seal_id) or self._store.keep_seal(
            seal_id, cipher.seal(generate(urlsplit(options.public_url).hostname or "", now))
        )
        return Seal(cipher.unseal(sealed, bytes) or b"", None, now)

    def _check(self, document: Document, intent: Intent) -> None:
        if intent.channel in ("rest", "agent"):
            raise Forbidden(
                "An API key cannot sign, and nor can an app that may not send. The user can, at "
                f"{self.url(document)}"
            )
        if document.status == "signed":
            raise Conflict("This document is already signed.")
        if document.status == "open":
            raise Conflict("No signature is requested on this document, or it was cancelled.")
        if intent.channel == "app":
            if not hmac.compare_digest(_hash(intent.token), document.token_hash or ""):
                raise Forbidden(
                    "Only the signer view of the latest request can sign. The user can also sign "
                    f"at {self.url(document)}"
                )
        elif intent.version != document.version:
            raise Conflict("This document changed after it was shown. Look at it again.")
        if not intent.consent:
            raise Invalid("Signing needs your consent. Tick the box to agree.")
        if len(intent.name) > MAX_NAME or not any(map(str.isalpha, intent.name)):
            raise Invalid(f"Type your full name, in at most {MAX_NAME} characters.")

    def _note_refusal(self, document: Document, intent: Intent, refusal: Refusal) -> None:
        record = self._record(document, intent) | {"reason": str(refusal)}
        with self._engine.begin() as connection:
            self._store.record_attempt(connection, document, "refused", record)

    def _record(self, document: Document, intent: Intent) -> dict[str, Any]:
        return {
            "typed_name": intent.name[:MAX_NAME],
            "signed_at_utc": None,
            "document_sha256": document.sha256,
            "consent": intent.consent,
            "channel": intent.channel,
            "confirmed_via_elicitation": intent.confirmed_via_elicitation,
            "filename": document.filename,
            "client": intent.client,
        }


def placement_of(document: Document) -> Placement | None:
    return msgspec.json.decode(document.placement, type=Placement) if document.placement else None


def utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
