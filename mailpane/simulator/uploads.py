"""The three ways to upload a message: simple, multipart and resumable."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mailpane.simulator import multipart
from mailpane.simulator.errors import GmailError
from mailpane.simulator.wire import Request, Response

PREFIX = re.compile(r"(/resumable)?/upload(?=/)")


@dataclass
class Upload:
    request: Request
    """The call that the message is for, with its JSON as the body."""
    media: bytearray = field(default_factory=bytearray)
    result: Response | None = None
    """Once set, a resumable upload gives this again and does not repeat its call."""


def _check_type(content_type: str) -> None:
    if not content_type.lower().startswith("message/"):
        raise GmailError(400, f"Media type '{content_type}' is not supported.", "badContent")


class Uploads:
    def __init__(self, finish: Callable[[Upload], Response]) -> None:
        self._finish = finish
        self._resumable: dict[str, Upload] = {}

    def respond(self, request: Request) -> Response:
        if id := request.param("upload_id"):
            return self._resume(id, request)
        call = replace(request, path=PREFIX.sub("", request.path, count=1))
        match request.param("uploadType"):
            case "media":
                _check_type(request.headers.get("content-type", ""))
                return self._finish(Upload(replace(call, body=b""), bytearray(request.body)))
            case "multipart" if len(parts := multipart.parts(request)) == 2:
                (_, json), (headers, media) = parts
                _check_type(headers.get("content-type", ""))
                return self._finish(Upload(replace(call, body=json), bytearray(media)))
            case "resumable":
                _check_type(request.headers.get("x-upload-content-type", ""))
                id = secrets.token_urlsafe(16)
                self._resumable[id] = Upload(call)
                address = f"http://{request.headers['host']}{request.path}"
                location = f"{address}?uploadType=resumable&upload_id={id}"
                return Response(200, headers={"Location": location})
        raise GmailError(400, "Invalid upload request")

    def _resume(self, id: str, request: Request) -> Response:
        if not (upload := self._resumable.get(id)):
            raise GmailError(404)
        if upload.result:
            upload.media.clear()
            return upload.result
        whole = f"bytes 0-0/{len(request.body)}"
        span = re.fullmatch(
            r"bytes (?:(\d+)-\d+|\*)/(\d+|\*)", request.headers.get("content-range", whole)
        )
        if not span or int(span[1] or 0) > len(upload.media):
            raise GmailError(400, "Invalid Content-Range")
        if span[1]:
            upload.media[int(span[1]) :] = request.body
        if span[2] != str(len(upload.media)):
            held = {"Range": f"bytes=0-{len(upload.media) - 1}"} if upload.media else {}
            return Response(308, headers=held)
        # The access token may have been refreshed since the upload began.
        upload.request.headers["authorization"] = request.headers["authorization"]
        return self._finish(upload)
