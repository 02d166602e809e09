"""The views as web pages, for a person who is signed in."""

import base64
import hashlib
from functools import cache
from typing import Annotated

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse

from api.views.bundle import UNPACK, bundle_of, document
from api.views.catalogue import BY_NAME
from api.web.pages import notice
from api.web.sessions import Session, SignedIn, signed_in
from index.errors import NotFound, Unauthorized
from workers.pdf.documents import Documents
from workers.pdf.signing import Intent, Signing

LINKS = {"/insights": "Insights", "/approvals": "Approvals", "/settings": "Settings"}
ADMIN_LINKS = {"/ops": "Operations"}


class Signature(BaseModel):
    typed_name: str = Field(max_length=1_000)
    consent: bool
    version: int


def router(documents: Documents, signing: Signing) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/")
    def inbox(session: SignedIn) -> HTMLResponse:
        return _page("inbox", session)

    @routes.get("/sign/{doc_id}")
    def signer(request: Request, session: SignedIn, doc_id: str) -> HTMLResponse:
        try:
            shown = documents.get(session.user_id, doc_id)
        except NotFound:
            text = "This document has expired, or it belongs to another account."
            return notice(request, "Nothing to sign", text, 404)
        return _page("signer", session, docId=shown.id, version=shown.version)

    @routes.post("/sign/{doc_id}")
    def sign(
        request: Request, doc_id: str, given: Signature, x_csrf_token: Annotated[str, Header()] = ""
    ) -> dict[str, str]:
        if not (session := signed_in(request)):
            raise Unauthorized("Only a person who is signed in can sign here.")
        session.check(x_csrf_token)
        intent = Intent(given.typed_name, given.consent, "web", "browser", version=given.version)
        signed = signing.sign(documents.get(session.user_id, doc_id), intent)
        return {"status": signed.status}

    return routes


def _page(name: str, session: Session, **facts: object) -> HTMLResponse:
    view, links = BY_NAME[name], LINKS | (ADMIN_LINKS if session.is_admin else {})
    web = {"user": session.user_id, "csrfToken": session.csrf_token, "links": links, **facts}
    headers = {
        "Content-Security-Policy": _policy(view.entry),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(document(view, {"web": web}), headers=headers)


@cache
def _policy(entry: str) -> str:
    """A message's frame inherits this, so it admits that frame's script and the mail's styles."""
    bundle = bundle_of(entry)
    digests = (
        hashlib.sha256(one.encode()).digest()
        for one in (UNPACK, bundle.script, bundle.frame_script)
    )
    scripts = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
