"""Flat tar archives that begin with a format number and end with the checksum of every member."""

import hashlib
import io
import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from index.errors import NewerFormat

FORMAT = 2
"""Format 1 had no checksums, and its inbox archives no format number."""

_CHECKSUMS = "sha256.json"


class Mismatch(tarfile.TarError):
    """The archive is not as it was written."""


@contextmanager
def writing(stream: IO[bytes], format_name: str) -> Iterator[Callable[[Path, str], None]]:
    """Gives a function that adds a file under a name. The file must not change meanwhile."""
    checksums = {}
    with tarfile.open(fileobj=stream, mode="w|") as archive:

        def add_bytes(content: bytes, name: str) -> None:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))

        def add(path: Path, name: str) -> None:
            with path.open("rb") as file:
                checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
            archive.add(path, name)

        add_bytes(str(FORMAT).encode(), format_name)
        yield add
        add_bytes(msgspec.json.encode(checksums), _CHECKSUMS)


def extract(stream: IO[bytes], format_name: str, place: Callable[[str], Path | None]) -> int | None:
    """Write each member where `place` says, if anywhere. Returns the format, if it names one."""
    number, expected, found = None, None, {}
    try:
        with tarfile.open(fileobj=stream, mode="r|*") as archive:
            for member in archive:
                if not member.isfile() or (content := archive.extractfile(member)) is None:
                    raise Mismatch
                if member.name == format_name:
                    if (number := int(content.read(10))) > FORMAT:
                        raise NewerFormat("This archive", number, FORMAT)
                elif member.name == _CHECKSUMS:
                    expected = msgspec.json.decode(content.read())
                else:
                    found[member.name] = _copy(content, place(member.name))
    except (ValueError, msgspec.DecodeError):
        raise Mismatch from None
    if not found or ((number == FORMAT or expected) and found != expected):
        raise Mismatch
    return number


def _copy(content: IO[bytes], path: Path | None) -> str:
    digest = hashlib.sha256()
    with open(path or os.devnull, "wb", opener=_private) as file:
        while chunk := content.read(1 << 20):
            digest.update(chunk)
            file.write(chunk)
        if path:
            file.flush()
            os.fsync(file.fileno())
    return digest.hexdigest()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
