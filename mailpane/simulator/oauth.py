"""Google's sign-in: discovery, consent, tokens and revocation."""

import base64
import hashlib
import html
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from index.clock import HOUR, MINUTE, Clock
from mailpane.simulator import signing
from mailpane.simulator.errors import GmailError
from mailpane.simulator.faults import Faults
from mailpane.simulator.mailbox import Mailbox
from mailpane.simulator.wire import Json, Request, Response, encode

CLIENT_ID = "simulator.apps.example"
CLIENT_SECRET = "simulator-client-secret"
SCOPE_PREFIX = "https://www.googleapis.com/auth/"
_LONG_NAMES = {name: f"{SCOPE_PREFIX}userinfo.{name}" for name in ("email", "profile")}
_AUTHORIZE = "/o/oauth2/v2/auth"
_KEYS = "/oauth2/v3/certs"


@dataclass
class Grant:
    mailbox: Mailbox
    scopes: list[str]
    revoked: bool = False


def _error(code: str, description: str, status: int = 400) -> Response:
    return Response.json({"error": code, "error_description": description}, status)


def _back_to_client(asked: dict[str, str], **answer: str) -> str:
    if "state" in asked:
        answer["state"] = asked["state"]
    uri = asked["redirect_uri"]
    return f"{uri}{'&' if '?' in uri else '?'}{urlencode(answer)}"


class OAuth:
    def __init__(
        self, issuer: str, mailboxes: Mapping[str, Mailbox], faults: Faults, clock: Clock
    ) -> None:
        self.withheld_scopes: set[str] = set()
        self.claims: dict[str, Json] = {}
        """By address, the claims that replace an account's usual ones."""
        self._issuer = issuer
        self._mailboxes = mailboxes
        self._faults = faults
        self._clock = clock
        self._grants: list[Grant] = []
        self._codes: dict[str, tuple[Grant, dict[str, str], float]] = {}
        self._refresh_tokens: dict[str, Grant] = {}
        self._access_tokens: dict[str, tuple[Grant, float]] = {}

    def respond(self, request: Request) -> Response | None:
        """None if the request is not about signing in."""
        if request.path == "/.well-known/openid-configuration":
            return Response.json(self._configuration())
        if request.path == _KEYS:
            response = Response.json(signing.public_keys())
            response.headers["Cache-Control"] = f"public, max-age={HOUR}"
            return response
        if request.path == _AUTHORIZE:
            return self._authorize({name: request.param(name) for name in request.query})
        if request.verb == "POST" and request.path in ("/token", "/revoke"):
            method = request.path[1:]
            form = dict(parse_qsl(request.body.decode(errors="replace")))
            try:
                self._faults.strike_before(method)
                if method == "token":
                    response = self._token(form, request.headers.get("authorization", ""))
                else:
                    response = self._revoke_token(form.get("token") or request.param("token"))
                self._faults.strike_after(method)
            except GmailError as error:
                return _error(error.reason, error.message, error.status)
            return response
        return None

    def consent(self, mailbox: Mailbox, scopes: Iterable[str]) -> Grant:
        withheld = {_LONG_NAMES.get(scope, scope) for scope in self.withheld_scopes}
        named = dict.fromkeys(_LONG_NAMES.get(scope, scope) for scope in scopes)
        grant = Grant(mailbox, [scope for scope in named if scope not in withheld])
        self._grants.append(grant)
        return grant

    def refresh_token(self, grant: Grant) -> str:
        token = f"refresh-{secrets.token_urlsafe(24)}"
        self._refresh_tokens[token] = grant
        return token

    def revoke(self, mailbox: Mailbox) -> None:
        for grant in self._grants:
            grant.revoked |= grant.mailbox is mailbox

    def expire_access_tokens(self) -> None:
        self._access_tokens.clear()

    def authenticate(self, request: Request) -> Grant:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        grant, expires = self._access_tokens.get(token, (None, 0))
        if scheme.lower() != "bearer" or not grant or grant.revoked or expires <= self._clock():
            raise GmailError(401)
        return grant

    def _configuration(self) -> Json:
        return {
            "issuer": self._issuer,
            "authorization_endpoint": self._issuer + _AUTHORIZE,
            "token_endpoint": f"{self._issuer}/token",
            "revocation_endpoint": f"{self._issuer}/revoke",
            "jwks_uri": self._issuer + _KEYS,
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "code_challenge_methods_supported": ["plain", "S256"],
            "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
        }

    def _authorize(self, asked: dict[str, str]) -> Response:
        if asked.get("client_id") != CLIENT_ID:
            return _error("invalid_client", "The OAuth client was not found.", 401)
        uri = asked.get("redirect_uri", "")
        if not (uri.startswith(("http://", "https://")) and uri.isprintable()):
            return _error("redirect_uri_mismatch", "redirect_uri must be an http(s) address.")
        if asked.get("response_type") != "code" or "scope" not in asked:
            return _error("invalid_request", "scope and response_type=code are required.")
        mailbox = self._mailboxes.get(asked.get("login_hint", "").strip().lower())
        if not mailbox and len(self._mailboxes) == 1:
            [mailbox] = self._mailboxes.values()
        if not mailbox:
            return self._choice(asked)
        grant = self.consent(mailbox, asked["scope"].split())
        code = secrets.token_urlsafe(24)
        self._codes[code] = grant, asked, self._clock() + 10 * MINUTE
        location = _back_to_client(asked, code=code, scope=" ".join(grant.scopes))
        return Response(302, headers={"Location": location})

    def _choice(self, asked: dict[str, str]) -> Response:
        links = {
            address: f"{_AUTHORIZE}?{urlencode(asked | {'login_hint': address})}"
            for address in self._mailboxes
        }
        links["Cancel"] = _back_to_client(asked, error="access_denied")
        items = "".join(
            f'<li><a href="{html.escape(link)}">{html.escape(text)}</a></li>'
            for text, link in links.items()
        )
        page = (
            '<!doctype html><html lang="en"><title>Gmail simulator</title>'
            f"<h1>Choose a simulated account</h1><ul>{items}</ul></html>"
        )
        return Response(200, page.encode(), {"Content-Type": "text/html; charset=utf-8"})

    def _token(self, form: dict[str, str], authorization: str) -> Response:
        basic = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        posted = form.get("client_id"), form.get("client_secret")
        if authorization != basic and posted != (CLIENT_ID, CLIENT_SECRET):
            return _error("invalid_client", "Unauthorized", 401)
        if form.get("grant_type") == "authorization_code":
            return self._exchange(form)
        if form.get("grant_type") != "refresh_token":
            return _error("unsupported_grant_type", "Invalid grant_type.")
        grant = self._refresh_tokens.get(form.get("refresh_token", ""))
        if not grant or grant.revoked:
            return _error("invalid_grant", "Token has been expired or revoked.")
        return Response.json(self._tokens(grant))

    def _exchange(self, form: dict[str, str]) -> Response:
        grant, asked, expires = self._codes.pop(form.get("code", ""), (None, {}, 0))
        if not grant or grant.revoked or expires <= self._clock():
            return _error("invalid_grant", "Bad Request")
        if form.get("redirect_uri") != asked["redirect_uri"]:
            return _error("redirect_uri_mismatch", "Bad Request")
        proof = form.get("code_verifier")
        if proof and asked.get("code_challenge_method") == "S256":
            proof = encode(hashlib.sha256(proof.encode()).digest())
        if proof != asked.get("code_challenge"):
            return _error("invalid_grant", "Invalid code verifier.")
        tokens = self._tokens(grant, asked.get("nonce"))
        repeat = any(
            held.mailbox is grant.mailbox and not held.revoked
            for held in list(self._refresh_tokens.values())
        )
        asked_again = "consent" in asked.get("prompt", "").split()
        if asked.get("access_type") == "offline" and (asked_again or not repeat):
            tokens["refresh_token"] = self.refresh_token(grant)
        return Response.json(tokens)

    def _tokens(self, grant: Grant, nonce: str | None = None) -> Json:
        token = f"access-{secrets.token_urlsafe(24)}"
        self._access_tokens[token] = grant, self._clock() + HOUR
        tokens = {
            "access_token": token,
            "expires_in": HOUR - 1,
            "token_type": "Bearer",
            "scope": " ".join(grant.scopes),
        }
        if {"openid", *_LONG_NAMES.values()}.intersection(grant.scopes):
            address = grant.mailbox.address
            claims: Json = {
                "iss": self._issuer,
                "aud": CLIENT_ID,
                "azp": CLIENT_ID,
                "sub": str(int.from_bytes(hashlib.sha256(address.encode()).digest()[:8])),
                "nonce": nonce,
            }
            if _LONG_NAMES["email"] in grant.scopes:
                domain = address.rpartition("@")[2]
                is_private = domain in ("gmail.com", "googlemail.com")
                claims |= {"email": address, "email_verified": True}
                claims["hd"] = None if is_private else domain
            if _LONG_NAMES["profile"] in grant.scopes:
                claims["name"] = grant.mailbox.name or None
            claims |= self.claims.get(address, {})
            tokens["id_token"] = signing.sign(claims, self._clock())
        return tokens

    def _revoke_token(self, token: str) -> Response:
        grant = self._refresh_tokens.get(token) or self._access_tokens.get(token, (None, 0))[0]
        if not grant or grant.revoked:
            return _error("invalid_token", "Token expired or revoked")
        # Google ends all that the user gave this client, not only the one token.
        self.revoke(grant.mailbox)
        return Response.json({})
