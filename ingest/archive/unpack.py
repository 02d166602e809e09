"""Unpacks gzip, tar and zip as streams of blocks, giving all that precedes any damage."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, cast

BLOCK = 1 << 18
Blocks = Iterator[bytes]
Members = Iterator[tuple[str, Blocks]]
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
# zipfile reports a password or an unknown method as RuntimeError, a garbled name as ValueError.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class Damaged(Exception):
    """The stream ends early or cannot be unpacked any further."""


class BlockReader:
    """A forward-only file over blocks."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._block = b""
        self._start = 0
        self._position = 0
        self._damaged = False

    def peek(self, size: int) -> bytes:
        while len(self._block) - self._start < size and not self._damaged:
            try:
                self._block = self._block[self._start :] + next(self._blocks)
            except StopIteration:
                break
            except Damaged:
                # The error is raised once the bytes before it have been read.
                self._damaged = True
            else:
                self._start = 0
        return self._block[self._start : self._start + size]

    def read(self, size: int) -> bytes:
        block = self.peek(size)
        self._start += len(block)
        self._position += len(block)
        return block

    def take(self, size: int) -> Blocks:
        while size > 0:
            if not (block := self.read(min(size, BLOCK))):
                raise Damaged
            size -= len(block)
            yield block

    def rest(self) -> Blocks:
        while block := self.read(BLOCK):
            yield block
        if self._damaged:
            raise Damaged

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        for _ in self.take(position - self._position):
            pass


def gunzip(reader: BlockReader) -> Blocks:
    while reader.peek(2) == GZIP:
        yield from _inflate(reader, zlib.MAX_WBITS | 16)


def _inflate(reader: BlockReader, wbits: int) -> Blocks:
    inflater = zlib.decompressobj(wbits)
    while not inflater.eof:
        packed = reader.peek(1 << 15)
        try:
            block = inflater.decompress(packed, BLOCK)
        except zlib.error as error:
            raise Damaged from error
        if not (packed or block or inflater.eof):
            raise Damaged
        left = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        reader.read(len(packed) - len(left))
        yield block


def tar_members(reader: BlockReader) -> Members:
    try:
        with tarfile.TarFile(fileobj=cast(IO[bytes], reader)) as tar:
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # tarfile keeps every header.
                if member.isfile():
                    yield member.name, reader.take(member.size)
    except tarfile.TarError as error:
        raise Damaged from error
    # tarfile takes a cut header for the end, but a whole tar ends in a second empty block.
    if not reader.peek(1):
        raise Damaged


def zip_members(archive: zipfile.ZipFile) -> Members:
    def blocks(member: zipfile.ZipInfo) -> Blocks:
        try:
            with archive.open(member) as file:
                while block := file.read(BLOCK):
                    yield block
        except ZIP_ERRORS as error:
            raise Damaged from error

    for member in archive.infolist():
        if not member.filename.endswith("/"):
            yield member.filename, blocks(member)


def streamed_zip_members(reader: BlockReader) -> Members:
    """Reads a zip from the front: a cut download has lost the directory that zipfile needs."""
    while reader.peek(4) == ZIP:
        flags, method, size, name_size, extra_size = struct.unpack(
            "<6xHH8xI4xHH", b"".join(reader.take(30))
        )
        name = reader.read(name_size).decode("utf-8" if flags & 0x800 else "cp437", "replace")
        reader.read(extra_size)
        if flags & 1 or method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Damaged
        blocks = _inflate(reader, -zlib.MAX_WBITS) if method else reader.take(size)
        if not name.endswith("/"):
            yield name, blocks
        for _ in blocks:
            pass
        if flags & 8:
            # Sizes follow the data, in one of four lengths.
            ahead = reader.peek(28)
            ends = (n for n in (16, 24, 12, 20) if ahead[n : n + 4] in (ZIP, b"PK\x01\x02"))
            reader.read(next(ends, 0))
    if reader.peek(4) != b"PK\x01\x02":
        raise Damaged
