"""Downloading an attachment by a signed link, which needs no key."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from fastapi import APIRouter
from starlette.responses import StreamingResponse

from index.clock import MINUTE
from index.errors import NotFound
from index.state.cipher import Cipher

if TYPE_CHECKING:
    from workers.node import Node

PATH = "/api/v1/downloads"
LINK_LASTS = 5 * MINUTE
CHUNK_BYTES = 1 << 18

# Any other type could be one that a browser runs, so it goes out as plain bytes.
_HARMLESS = re.compile(
    r"application/(pdf|zip)|text/(plain|csv|calendar)|image/(png|jpeg|gif|webp)|(audio|video)/[a-z0-9]+"
)


class Download(NamedTuple):
    user_id: str
    inbox_id: str
    message_id: str
    part_id: str


def download_link(node: "Node", download: Download) -> tuple[str, float]:
    """The URL, and when it expires."""
    expires_at = node.clock() + LINK_LASTS
    return (
        f"{node.options.public_url}{PATH}/{_cipher(node).seal((download, expires_at))}",
        expires_at,
    )


def open_link(node: "Node", token: str) -> Download | None:
    """None if the link was altered, or has expired."""
    opened = _cipher(node).unseal(token, tuple[Download, float])
    return opened[0] if opened and opened[1] > node.clock() else None


def router(node: "Node") -> APIRouter:
    routes = APIRouter(prefix=PATH, tags=["downloads"])

    @routes.get("/{token}", response_class=StreamingResponse)
    def download(token: str) -> StreamingResponse:
        """The file behind a link from attachment_link or get_attachment."""
        opened = open_link(node, token)
        if opened is None:
            raise NotFound("This link has expired, or was altered. Ask for a new one.")
        user_id, inbox_id, message_id, part_id = opened
        node.membership.active(user_id)
        file = node.originals.file(node.mailboxes.of(user_id, inbox_id), message_id, part_id)
        return file_response(file.filename, file.mime_type, file.data, node.options.home)

    return routes


def file_response(filename: str, mime_type: str, data: bytes, scratch: Path) -> StreamingResponse:
    """A stranger's file, served so that it can never run as a page on our origin."""
    # A slow reader then holds a nameless file on disk, and no memory.
    spool = SpooledTemporaryFile(CHUNK_BYTES, dir=str(scratch))  # noqa: SIM115
    if len(data) > CHUNK_BYTES:
        spool.rollover()
    spool.write(data)
    spool.seek(0)

    def chunks() -> Iterator[bytes]:
        with spool:
            while chunk := spool.read(CHUNK_BYTES):
                yield chunk

    name = filename.replace("/", "_")[-200:] or "attachment"
    plain_name = re.sub(r'[^ -~]|["\\%;]', "_", name)
    headers = {
        "Content-Type": mime_type if _HARMLESS.fullmatch(mime_type) else "application/octet-stream",
        "Content-Length": str(len(data)),
        "Content-Disposition": (
            f"attachment; filename=\"{plain_name}\"; filename*=UTF-8''{quote(name, safe='')}"
        ),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }
    return StreamingResponse(chunks(), headers=headers)


def _cipher(node: "Node") -> Cipher:
    return Cipher(node.options.secret_key, "download")
