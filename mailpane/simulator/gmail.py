"""The path of one Gmail request: routing, authentication, faults, quota, then the method."""

import json
import re
from urllib.parse import unquote

from mailpane.simulator import fields, multipart, uploads
from mailpane.simulator.errors import GmailError
from mailpane.simulator.faults import Faults
from mailpane.simulator.mailbox import Mailbox
from mailpane.simulator.methods import METHODS
from mailpane.simulator.methods.call import Call, Method
from mailpane.simulator.oauth import OAuth
from mailpane.simulator.quota import Downloads
from mailpane.simulator.wire import Json, Request, Response

_BATCH_PATHS = ("/batch", "/batch/gmail/v1")
_ROUTES = [
    (re.compile("/gmail/v1/users/([^/]+)/" + method.path.replace("*", "([^/]+)")), method)
    for method in METHODS
]


def _route(verb: str, path: str) -> tuple[Method, list[str]]:
    for pattern, method in _ROUTES:
        if method.verb == verb and (match := pattern.fullmatch(path)):
            return method, [unquote(group) for group in match.groups()]
    raise GmailError(404, f"The simulator does not serve {verb} {path}")


def _json(content: bytes) -> Json:
    try:
        body = json.loads(content.strip() or b"{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise GmailError(400, "Invalid JSON payload received.", "parseError")
    return body


def _answer(result: Json | None, request: Request) -> Response:
    if result is None:
        return Response(204)
    return Response.json(fields.select(result, request.param("fields")))


class Gmail:
    def __init__(self, oauth: OAuth, faults: Faults, prices: dict[str, int]) -> None:
        self._oauth = oauth
        self._faults = faults
        self._prices = prices
        self._downloads: dict[str, Downloads] = {}
        self._uploads = uploads.Uploads(lambda upload: self._call(upload.request, upload))

    def respond(self, request: Request) -> Response:
        try:
            if self._faults.down:
                raise GmailError(503)
            if request.verb == "POST" and request.path in _BATCH_PATHS:
                self._faults.strike_before("batch")
                response = multipart.answer_batch(request, self._respond_to_part)
                self._faults.strike_after("batch")
                return response
            if uploads.PREFIX.match(request.path):
                self._oauth.authenticate(request)
                return self._uploads.respond(request)
            return self._call(request)
        except GmailError as error:
            return error.response()

    def _respond_to_part(self, request: Request) -> Response:
        try:
            return self._call(request)
        except GmailError as error:
            return error.response()

    def _check_downloads(self, mailbox: Mailbox) -> Downloads | None:
        if (limit := self._faults.downloads_per_day) is None:
            return None
        with mailbox.locked():
            downloads = self._downloads.setdefault(mailbox.address, Downloads(mailbox.clock))
            try:
                downloads.check(limit)
            except GmailError:
                mailbox.throttled += 1
                raise
        return downloads

    def _call(self, request: Request, upload: uploads.Upload | None = None) -> Response:
        method, (user, *ids) = _route(request.verb, request.path)
        grant = self._oauth.authenticate(request)
        mailbox = grant.mailbox
        if user.lower() not in ("me", mailbox.address):
            raise GmailError(403, f"Delegation denied for {mailbox.address}")
        body, media = _json(request.body), bytes(upload.media) if upload else None
        call = Call(mailbox, request, grant.scopes, self._faults, tuple(ids), body, media)
        with mailbox.locked():
            mailbox.calls[method.name] += 1
        call.require(method.scopes)
        concerned = [*ids, *call.strings("ids")]
        self._faults.strike_before(method.name, concerned)
        downloads = self._check_downloads(mailbox)
        prices = self._prices
        mailbox.charge(prices.get(f"{method.name}:{call.format}", prices[method.name]))
        try:
            with mailbox.locked():
                response = _answer(method.run(call), request)
                if downloads:
                    downloads.count(len(response.body))
                if upload:
                    upload.result = response
        finally:
            self._faults.strike_after(method.name, concerned)
        return response
