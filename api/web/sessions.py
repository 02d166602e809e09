"""The session cookie: who is signed in, and whether a request came from one of our pages."""

import hmac
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection, Request, cookie_parser
from starlette.responses import RedirectResponse, Response

from index.errors import Forbidden, Unauthorized
from index.state.secret import digest_of
from index.state.sessions import SESSION_LASTS, SignInMethod
from index.state.stores import Stores
from workers.accounts.membership import Membership
from workers.options import NodeOptions

SIGN_IN_PATH = "/sign-in"
LINK_PATH = "/sign-in/link"


@dataclass(frozen=True)
class Session:
    user_id: str
    csrf_token: str = field(repr=False)
    is_admin: bool
    address: str | None = None
    is_suspended: bool = False

    @property
    def actor(self) -> str:
        """Names this browser in stored records, without giving away its token."""
        return f"session:{digest_of(self.csrf_token)[:16]}"

    def check(self, csrf_token: str) -> None:
        if not hmac.compare_digest(csrf_token.encode(), self.csrf_token.encode()):
            raise Forbidden("This request did not come from a current page. Reload, and try again.")


class SignInNeeded(Unauthorized):
    """A page answers this by leading to the sign-in page."""


class Cookie:
    def __init__(self, name: str, options: NodeOptions, lasts: int) -> None:
        self._secure = options.public_url.startswith("https:")
        self._lasts = lasts
        # The prefix keeps a neighbouring subdomain from planting one.
        self.name = f"__Host-{name}" if self._secure else name

    def read(self, headers: Headers) -> str:
        return cookie_parser(headers.get("cookie", "")).get(self.name, "")

    def write(self, response: Response, value: str) -> None:
        """An empty value removes it."""
        lasts = self._lasts if value else 0
        response.set_cookie(self.name, value, lasts, secure=self._secure, httponly=True)


class Browsers:
    """Signs browsers in and out, and finds the session of a request."""

    def __init__(self, stores: Stores, membership: Membership, options: NodeOptions) -> None:
        self.store = stores.sessions
        self.cookie = Cookie("mailpane_session", options, SESSION_LASTS)
        self.profiles = stores.profiles
        self._users = stores.users
        self._membership = membership
        self._public_url = options.public_url

    def sign_in_link(self, user_id: str, base: str | None = None) -> str:
        """A link that signs one browser in as this user, once."""
        query = urlencode({"token": self.store.new_link(user_id)})
        return f"{base or self._public_url}{LINK_PATH}?{query}"

    def find(self, headers: Headers) -> Session | None:
        secret = self.cookie.read(headers)
        if not secret or not (stored := self.store.find(secret)):
            return None
        user, membership = self._users.get(stored.user_id), self._membership
        if user is None:
            return None
        # A suspension ends the sessions that came by a link, so only the operator can have
        # made this one.
        is_suspended = membership.is_suspended(user)
        if is_suspended and stored.method != "link":
            return None
        csrf_token = hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()
        return Session(user.id, csrf_token, membership.is_admin(user), user.address, is_suspended)

    def sign_in(self, request: Request, user_id: str, method: SignInMethod, then: str) -> Response:
        response = self.sign_out(request, then)
        del response.headers["set-cookie"]
        self.cookie.write(response, self.store.start(user_id, method))
        return response

    def sign_out(self, request: Request, then: str) -> Response:
        if secret := self.cookie.read(request.headers):
            self.store.end(secret)
        response = RedirectResponse(then, 303, {"Cache-Control": "no-store"})
        self.cookie.write(response, "")
        return response


def browsers_of(request: HTTPConnection) -> Browsers:
    browsers: Browsers = request.app.state.gate.browsers
    return browsers


def signed_in(request: HTTPConnection) -> Session | None:
    """It reads the state database, so call it from a plain `def` route."""
    if "signed_in" not in request.scope:
        request.scope["signed_in"] = browsers_of(request).find(request.headers)
    session: Session | None = request.scope["signed_in"]
    return session


async def to_sign_in(request: Request, _error: Exception) -> Response:
    here = f"{request.url.path}?{request.url.query}".removesuffix("?")
    then = f"?{urlencode({'next': here}, safe='/')}" if request.method == "GET" else ""
    return RedirectResponse(SIGN_IN_PATH + then, 303)


def _session(request: Request) -> Session:
    if session := signed_in(request):
        return session
    raise SignInNeeded("Sign in first.")


SignedIn = Annotated[Session, Depends(_session)]
"""For a page. Without a session the browser is sent to sign in, and comes back."""


async def _submitted(request: Request, session: SignedIn) -> Session:
    session.check(str((await request.form()).get("csrf_token", "")))
    return session


Submitted = Annotated[Session, Depends(_submitted)]
"""For a form's POST, which must hold the field `csrf_token`."""
