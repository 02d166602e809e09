"""Downloading an attachment by a signed link, which needs no key."""

import re
from collections.abc import Iterator
from os import SEEK_END
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import quote

from fastapi import APIRouter
from starlette.responses import StreamingResponse

from index.errors import NotFound
from workers.accounts.membership import Membership
from workers.mail.attachments import DOWNLOADS_PATH, Attachments
from workers.options import NodeOptions

CHUNK_BYTES = 1 << 18

# Any other type could be one that a browser runs, so it goes out as plain bytes.
_HARMLESS = re.compile(
    r"application/(pdf|zip)|text/(plain|csv|calendar)|image/(png|jpeg|gif|webp)|(audio|video)/[a-z0-9]+"
)


def router(attachments: Attachments, membership: Membership, options: NodeOptions) -> APIRouter:
    routes = APIRouter(prefix=DOWNLOADS_PATH, tags=["downloads"])

    @routes.get("/{token}", response_class=StreamingResponse)
    def download(token: str) -> StreamingResponse:
        """The file behind a link from attachment_link or get_attachment."""
        wanted = attachments.open_link(token)
        if wanted is None:
            raise NotFound("This link has expired, or was altered. Ask for a new one.")
        membership.active(wanted.user_id)
        file = attachments.file(*wanted)
        return file_response(file.filename, file.mime_type, file.data, options.home)

    return routes


def file_response(filename: str, mime_type: str, data: bytes, scratch: Path) -> StreamingResponse:
    """A stranger's file, served so that it can never run as a page on our origin."""
    # A slow reader then holds a nameless file on disk, and no memory.
    spool = SpooledTemporaryFile(CHUNK_BYTES, dir=str(scratch))  # noqa: SIM115
    if len(data) > CHUNK_BYTES:
        spool.rollover()
    spool.write(data)
    return spooled_response(filename, mime_type, spool)


def spooled_response(filename: str, mime_type: str, spool: IO[bytes]) -> StreamingResponse:
    """As `file_response`, for an open file. It is closed once it is sent."""
    size = spool.seek(0, SEEK_END)
    spool.seek(0)

    def chunks() -> Iterator[bytes]:
        with spool:
            while chunk := spool.read(CHUNK_BYTES):
                yield chunk

    name = filename.replace("/", "_")[-200:] or "attachment"
    plain_name = re.sub(r'[^ -~]|["\\%;]', "_", name)
    headers = {
        "Content-Type": mime_type if _HARMLESS.fullmatch(mime_type) else "application/octet-stream",
        "Content-Length": str(size),
        "Content-Disposition": (
            f"attachment; filename=\"{plain_name}\"; filename*=UTF-8''{quote(name, safe='')}"
        ),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }
    return StreamingResponse(chunks(), headers=headers)
