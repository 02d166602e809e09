"""What the SDK's handlers ask of us: storage, and the checks that they leave out."""

import math
import re

import msgspec
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl
from starlette.concurrency import run_in_threadpool

from api.oauth import redirects, resource
from api.oauth.consent import REQUEST_LASTS, AuthorizationRequest, consent_url, level_asked
from index.clock import Clock
from index.state.api_keys import LEVELS, MAX_NAME_LENGTH
from index.state.cipher import Cipher
from index.state.consents import LASTS, Consent, Kind
from index.state.stores import Stores
from workers.options import NodeOptions

SCOPES = [*LEVELS, "offline_access"]
MAX_REDIRECT_URIS = 10
MAX_STATE_BYTES = 2000

_S256 = re.compile(r"[A-Za-z0-9_-]{43}")


class RegisteredClient(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri is None:
            return super().validate_redirect_uri(None)
        if any(redirects.matches(str(redirect_uri), str(uri)) for uri in self.redirect_uris or ()):
            return redirect_uri
        raise InvalidRedirectUriError("This client did not register that redirect_uri.")

    def validate_scope(self, requested_scope: str | None) -> list[str]:
        """The user decides, so a client may ask for more than it registered."""
        return (requested_scope or self.scope or "").split()


class AuthorizationServer(
    OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]
):
    def __init__(self, stores: Stores, options: NodeOptions, clock: Clock) -> None:
        self._options = options
        self._clock = clock
        self._clients = stores.oauth_clients
        self._consents = stores.consents
        # The SDK compares a client's secret in clear, so it is sealed rather than hashed.
        self._cipher = Cipher(options.secret_key, "oauth client")

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = [str(uri) for uri in client_info.redirect_uris or ()]
        if not 0 < len(uris) <= MAX_REDIRECT_URIS:
            fault: str | None = f"A client has 1 to {MAX_REDIRECT_URIS} redirect URIs."
        else:
            fault = next(filter(None, map(redirects.fault_of, uris)), None)
        if fault:
            raise RegistrationError("invalid_redirect_uri", fault)
        name = "".join(filter(str.isprintable, " ".join((client_info.client_name or "").split())))
        # Its logo, home page and keys are left out: no URL that a client gives is fetched.
        record = {
            "client_id": client_info.client_id,
            "client_secret": client_info.client_secret,
            "token_endpoint_auth_method": client_info.token_endpoint_auth_method,
            "client_name": name[:MAX_NAME_LENGTH].strip() or "An unnamed app",
            "redirect_uris": uris,
            "scope": level_asked((client_info.scope or "").split()),
        }
        await run_in_threadpool(self._clients.add, client_info.client_id, self._cipher.seal(record))

    async def get_client(self, client_id: str) -> RegisteredClient | None:
        sealed = await run_in_threadpool(self._clients.get, client_id)
        record = self._cipher.unseal(sealed or "", dict[str, object])
        return RegisteredClient.model_validate(record) if record else None

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        public_url = self._options.public_url
        if params.resource and not resource.is_ours(params.resource, public_url):
            raise AuthorizeError("invalid_target", f"Tokens are for {public_url}/mcp alone.")
        if not _S256.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge is not an S256 challenge.")
        if len(msgspec.json.encode(params.state)) > MAX_STATE_BYTES:
            raise AuthorizeError("invalid_request", f"state is over {MAX_STATE_BYTES} bytes.")
        asked = AuthorizationRequest(
            client.client_id,
            client.client_name or "",
            level_asked(params.scopes or ()),
            params.state,
            params.code_challenge,
            str(params.redirect_uri),
            params.redirect_uri_provided_explicitly,
            self._clock() + REQUEST_LASTS,
        )
        return consent_url(self._options, asked)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        if not (found := await self._find(authorization_code, "code")):
            return None
        asked = msgspec.json.decode(found[1], type=AuthorizationRequest)
        return AuthorizationCode(
            code=authorization_code,
            client_id=asked.client_id,
            scopes=[found[0].scope],
            expires_at=math.inf,  # The store has checked this, by the node's clock.
            code_challenge=asked.code_challenge,
            redirect_uri=AnyUrl(asked.redirect_uri),
            redirect_uri_provided_explicitly=asked.names_redirect_uri,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await self._exchange(authorization_code.code, "code", authorization_code.scopes)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> RefreshToken | None:
        if not (found := await self._find(refresh_token, "refresh")):
            return None
        # A client may repeat what it first asked for. It gets no more than the user allowed.
        return RefreshToken(token=refresh_token, client_id=found[0].client_id, scopes=SCOPES)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._exchange(refresh_token.token, "refresh", scopes)

    async def load_access_token(self, token: str) -> AccessToken | None:
        if not (found := await self._find(token, "access")):
            return None
        return AccessToken(token=token, client_id=found[0].client_id, scopes=[found[1]])

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        kind: Kind = "access" if isinstance(token, AccessToken) else "refresh"
        if found := await self._find(token.token, kind):
            await run_in_threadpool(self._consents.revoke, found[0].user_id, found[0].id)

    async def _find(self, secret: str, kind: Kind) -> tuple[Consent, str] | None:
        return await run_in_threadpool(self._consents.find, secret, kind)

    async def _exchange(self, secret: str, kind: Kind, scopes: list[str]) -> OAuthToken:
        if found := await self._find(secret, kind):
            scope = min(found[0].scope, level_asked(scopes), key=LEVELS.index)
            if pair := await run_in_threadpool(self._consents.exchange, found[0], secret, scope):
                access, refresh = pair
                return OAuthToken(
                    access_token=access,
                    refresh_token=refresh,
                    expires_in=LASTS["access"],
                    scope=scope,
                )
        raise TokenError("invalid_grant", "This was used already, or was revoked. Sign in again.")
