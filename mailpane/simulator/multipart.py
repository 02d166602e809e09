"""The multipart bodies of batches and uploads, read byte for byte."""

import re
import secrets
from collections.abc import Callable
from email.message import Message

from mailpane.simulator import mime
from mailpane.simulator.errors import GmailError
from mailpane.simulator.wire import Request, Response

_LARGEST_BATCH = 100


def _headers(block: bytes) -> dict[str, str]:
    unfolded = re.sub(r"\r?\n(?=[ \t])", "", block.decode("latin-1"))
    fields = (line.partition(":") for line in unfolded.split("\n"))
    return {name.lower(): value.strip() for name, colon, value in fields if colon}


def parts(request: Request) -> list[tuple[dict[str, str], bytes]]:
    content_type = Message()
    content_type["Content-Type"] = request.headers.get("content-type", "")
    boundary = content_type.get_boundary("").encode()
    # Google's Python client ends lines with a bare LF; others use CRLF.
    first = re.search(b"--" + re.escape(boundary) + rb"(\r?\n)", request.body)
    if not boundary or not first:
        raise GmailError(400, "Missing multipart boundary")
    pieces = (first[1] + request.body[first.start() :]).split(first[1] + b"--" + boundary)
    split = (mime.split(piece.removeprefix(first[1])) for piece in pieces[1:-1])
    return [(_headers(head), body) for head, body in split]


def answer_batch(batch: Request, respond: Callable[[Request], Response]) -> Response:
    calls = parts(batch)
    if not 0 < len(calls) <= _LARGEST_BATCH:
        raise GmailError(400, f"A batch holds 1 to {_LARGEST_BATCH} requests, not {len(calls)}")
    boundary = f"batch_{secrets.token_hex(12)}"
    inherited = {"authorization": batch.headers.get("authorization", "")}
    answers = []
    # Gmail promises no order, so a client that counts on one should find out here.
    for headers, content in reversed(calls):
        head, body = mime.split(content)
        line, _, fields = head.partition(b"\n")
        verb, target, *_ = [*line.decode("latin-1").split(), "", ""]
        response = respond(Request.of(verb, target, inherited | _headers(fields), body))
        opening = f"--{boundary}\r\nContent-Type: application/http\r\n"
        if "content-id" in headers:
            opening += f"Content-ID: <response-{headers['content-id'].strip('<>')}>\r\n"
        answers.append(f"{opening}\r\n".encode() + bytes(response) + b"\r\n")
    content = b"".join([*reversed(answers), f"--{boundary}--\r\n".encode()])
    return Response(200, content, {"Content-Type": f"multipart/mixed; boundary={boundary}"})
