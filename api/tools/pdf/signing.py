"""Asking the person to sign a PDF, and the tools behind the signer view."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from api.tool import Access, Answer, Caller, Host, Question, tool
from api.tools.common.fields import Arguments, Snake
from api.tools.pdf.documents import Acknowledge, DocumentRef, PageNumber
from api.tools.pdf.results import PageImage, viewing
from index.errors import Invalid, Unavailable
from index.state.api_keys import ASK_FIRST, covers
from index.state.documents import Document, Status
from workers.pdf.documents import Documents
from workers.pdf.shapes import Spot
from workers.pdf.signing import CONSENT, MAX_NAME, Channel, Intent, Signing, placement_of, utc

TOKEN_KEY = "mailpane/signerToken"

_CONSENT_FIELD = {"type": "boolean", "title": CONSENT, "default": False}
_NAME_FIELD = {"type": "string", "title": "Your full name", "maxLength": MAX_NAME}

Outcome = Literal[
    "awaiting_user_signature", "signed", "signing_declined", "signing_unavailable", "open"
]


class Placement(Arguments):
    """field_name, or else page, x and y: the bottom left of a stamp of 190 by 36 points."""

    field_name: str | None = Field(None, max_length=2_000)
    page: PageNumber | None = None
    x: FiniteFloat | None = None
    y: FiniteFloat | None = None

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if 3 - (self.page, self.x, self.y).count(None) != (0 if self.field_name else 3):
            raise ValueError("Give field_name, or else page, x and y.")
        return self

    def spot(self) -> Spot:
        return Spot(self.field_name, self.page or 1, self.x or 0, self.y or 0)


class RequestSignature(DocumentRef):
    placement: Placement | None = None
    acknowledge_signature_invalidation: Acknowledge = False
    cancel: bool = Field(False, description="Withdraw the request, to edit again.")


class SignatureRequest(Snake):
    doc_id: str
    status: Outcome
    guidance: str


class GetPage(DocumentRef):
    page: PageNumber | None = Field(None, description="Empty: the page of the signature.")


class SignerDocument(Snake):
    doc_id: str
    filename: str
    status: Status
    page_count: int
    document_sha256: str
    stamp_page: int | None
    stamp_rect: list[float] | None
    stamp_page_size: list[float] | None
    invalidates: list[str]
    consent_text: str
    sign_url: str
    signed_by: str | None
    signed_at_utc: str | None
    page_image: PageImage


class Sign(DocumentRef):
    may_be_blank: ClassVar[tuple[str, ...]] = ("typed_name",)

    typed_name: str = Field(max_length=1_000)
    consent: bool = False
    token: str = Field("", max_length=256, repr=False)


class Signed(Snake):
    doc_id: str
    status: Literal["signed", "declined"]
    signed_by: str | None = None
    signed_at_utc: str | None = None
    message: str


class Cancelled(Snake):
    doc_id: str
    status: Status


@tool(Access.WRITE, toolset="pdf")
def pdf_request_signature(
    caller: Caller, request: RequestSignature, documents: Documents, signing: Signing
) -> SignatureRequest:
    """Ask the user to sign a PDF. Only they can sign; follow `guidance`.

    Finish editing first: the document is frozen while it waits, and final once signed.
    """
    host, document = _signing_host(caller), documents.get(caller.user_id, request.doc_id)

    def result(status: Outcome, guidance: str) -> SignatureRequest:
        return SignatureRequest(doc_id=document.id, status=status, guidance=guidance)

    if request.cancel:
        signing.cancel(document, "agent" if caller.host else "rest", caller.client)
        return result("open", "The request is withdrawn. The document can be edited again.")
    if host and host.answer and document.status != "signed":
        values = host.answer.values or {}
        if values.get("consent") is not True:
            signing.cancel(document, "elicitation", caller.client)
            return result("signing_declined", "The user did not sign. Ask them what to change.")
        intent = Intent(
            str(values.get("full_name") or ""),
            consent=True,
            channel="elicitation",
            client=caller.client,
            version=document.version if _is_about(host.answer, document) else None,
            confirmed_via_elicitation=True,
        )
        document = signing.sign(document, intent)
    if document.status == "signed":
        return result("signed", "The user signed it. Attach it to a draft with pdf_export.")
    if document.status == "open":
        if request.placement is None:
            raise Invalid("Give `placement`: field_name, or else page, x and y.")
        try:
            signing.seal()
        except Unavailable as refusal:
            return result("signing_unavailable", f"{refusal} It can still be exported unsigned.")
        document = signing.request(
            document, request.placement.spot(), request.acknowledge_signature_invalidation
        )
    url = signing.url(document)
    where = f"at {url} (give them this link)"
    if host and host.shows_views:
        host.meta[TOKEN_KEY] = signing.new_token(document)
        where = f"in the signer view, or {where}"
    elif host and host.can_ask:
        raise _question(document, url, {"full_name": _NAME_FIELD, "consent": _CONSENT_FIELD})
    return result(
        "awaiting_user_signature",
        f"The user reads and signs it {where}. You cannot sign for them. When pdf_read says that "
        "it is signed, attach it to a draft with pdf_export.",
    )


@tool(toolset="pdf", app_only=True, text=lambda result: f"{result.filename}: {result.status}")
def pdf_signer_document(
    caller: Caller, request: GetPage, documents: Documents, signing: Signing
) -> SignerDocument:
    """One page of a PDF as a picture, and where the signature goes."""
    document = documents.get(caller.user_id, request.doc_id)
    placement = placement_of(document)
    page = request.page or (placement.page if placement else 1)
    (picture,) = documents.render(document, viewing(caller, [page]))
    return SignerDocument(
        doc_id=document.id,
        filename=document.filename,
        status=document.status,
        page_count=document.page_count,
        document_sha256=document.sha256,
        stamp_page=placement.page if placement else None,
        stamp_rect=list(placement.rect) if placement else None,
        stamp_page_size=list(placement.page_size) if placement else None,
        invalidates=placement.invalidates if placement else [],
        consent_text=CONSENT,
        sign_url=signing.url(document),
        signed_by=document.signed_by,
        signed_at_utc=utc(document.signed_at) if document.signed_at else None,
        page_image=PageImage.of(picture),
    )


@tool(Access.WRITE, toolset="pdf", app_only=True)
def pdf_signer_sign(
    caller: Caller, request: Sign, documents: Documents, signing: Signing
) -> Signed:
    """Sign with the name that the person typed. It needs the view's token. A key cannot sign."""
    host, document = _signing_host(caller), documents.get(caller.user_id, request.doc_id)
    answer = host.answer if host and host.answer and _is_about(host.answer, document) else None
    intent = Intent(
        request.typed_name,
        request.consent,
        "app" if host else "agent" if caller.host else "rest",
        caller.client,
        token=request.token,
        confirmed_via_elicitation=answer is not None
        and (answer.values or {}).get("consent") is True,
    )
    signing.check(document, intent)
    if answer and not intent.confirmed_via_elicitation:
        signing.cancel(document, "app", caller.client)
        return Signed(doc_id=document.id, status="declined", message="Nothing was signed.")
    if host and host.can_ask and not answer:
        raise _question(document, signing.url(document), {"consent": _CONSENT_FIELD}, intent.name)
    document = signing.sign(document, intent)
    return Signed(
        doc_id=document.id,
        status="signed",
        signed_by=document.signed_by,
        signed_at_utc=utc(document.signed_at or 0),
        message=f"Signed by {document.signed_by}.",
    )


@tool(Access.WRITE, toolset="pdf", app_only=True)
def pdf_signer_cancel(
    caller: Caller, request: DocumentRef, documents: Documents, signing: Signing
) -> Cancelled:
    """Decline to sign. The document can be edited again."""
    channel: Channel = "app" if caller.host else "rest"
    document = signing.cancel(documents.get(caller.user_id, request.doc_id), channel, caller.client)
    return Cancelled(doc_id=document.id, status=document.status)


def _signing_host(caller: Caller) -> Host | None:
    """The MCP client, if its word that a person signed is taken.

    Any program can claim to show views or to have asked. So a signature is taken only from an app
    that the person let in and trusts to send mail as them. `mailpane mcp` counts as one: whoever
    can run it can also open the signed-in page.
    """
    is_app = caller.method in ("oauth", "owner_token")
    return caller.host if is_app and covers(caller.scopes, ASK_FIRST) else None


def _question(
    document: Document, url: str, fields: dict[str, dict[str, Any]], name: str | None = None
) -> Question:
    placement = placement_of(document)
    assert placement
    message = (
        f"Sign {document.filename[:120]!r}{f' as {name}' if name else ''}, on page "
        f"{placement.page} of {document.page_count}? You can read it first at {url}"
    )
    if placement.invalidates:
        message += " Signing will invalidate an earlier signature in it."
    return Question(message, fields, _subject(document))


def _subject(document: Document) -> str:
    return f"{document.id} {document.version}"


def _is_about(answer: Answer, document: Document) -> bool:
    return answer.about == _subject(document)
