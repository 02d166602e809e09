"""Finds the messages in a file or folder. Content decides what a file is, never its suffix."""

import errno
import os
import re
import stat
import zipfile
from collections.abc import Callable, Generator, Iterator
from io import FileIO
from pathlib import Path

from ingest.archive import mbox, unpack
from ingest.archive.folders import Location, emlx_flags, location_of
from ingest.archive.mbox import Entry
from ingest.archive.unpack import BlockReader, Damaged, Members

MAX_NESTING = 4
_START = 1 << 16
_LEAD = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_FIELD = re.compile(rb"[!-9;-~]{1,80}[ \t]?:")
_MAIL_FIELDS = re.compile(
    rb"\n(from|to|date|subject|message-id|received|return-path|delivered-to|mime-version) ?:",
    re.I,
)
_SYSTEM_FILES = re.compile(
    r"(^|/)(\._[^/]*|\.DS_Store|Thumbs\.db|dovecot[^/]*|maildirfolder|[^/]*\.msf|Info\.plist)$"
)
_EMLX_LENGTH = re.compile(rb"(\d{1,9}) *\n")
_OUTLOOK_SUFFIXES = (".msg", ".pst", ".ost", ".olm")
_OUTLOOK_STARTS = (b"\xd0\xcf\x11\xe0", b"!BDN", unpack.ZIP)

Found = Generator[tuple[Location, Entry], None, None]


class NameSample:
    """Counts files or messages, and keeps a few names for a note."""

    def __init__(self) -> None:
        self.count = 0
        self._names: list[str] = []

    def add(self, name: str) -> None:
        self.count += 1
        if len(self._names) < 5:
            self._names.append(name if name.isprintable() else ascii(name))

    def __str__(self) -> str:
        more = self.count - len(self._names)
        return ", ".join(self._names) + (f" and {more:,} more" if more else "")


def files_in(folder: Path, unreadable: NameSample) -> Iterator[tuple[str, str, int]]:
    """Each file's path, relative name and size. Paths are strings: `Path` is too slow here."""
    top = folder.resolve().name
    for parent, children, names in os.walk(
        folder, onerror=lambda error: unreadable.add(error.filename)
    ):
        # A Maildir's tmp holds deliveries that are not finished.
        children[:] = sorted(set(children) - {"tmp"} if "cur" in children else children)
        inside = "/".join((top, *Path(parent).relative_to(folder).parts))
        for name in sorted(names):
            path = f"{parent}{os.sep}{name}"
            try:
                status = os.stat(path)  # noqa: PTH116
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                    continue  # A broken symbolic link.
                raise
            if stat.S_ISREG(status.st_mode):
                yield path, f"{inside}/{name}", status.st_size


class FileReader:
    """Reads files, and remembers those that it could not use."""

    def __init__(self, on_read: Callable[[int], None] = lambda position: None) -> None:
        self.strays = NameSample()
        self.outlook = NameSample()
        self.damaged = NameSample()
        self.unreadable = NameSample()
        self._on_read = on_read

    def read(self, path: bytes, name: str) -> Found:
        """`name` is the file's path from the top of the archive, with forward slashes."""
        try:
            with FileIO(path) as file:
                yield from self._file(file, name)
        except OSError:
            self.unreadable.add(name)

    def _file(self, file: FileIO, name: str) -> Found:
        reader = BlockReader(iter(lambda: file.read(unpack.BLOCK), b""))
        found = self._stream(reader, name, 0)
        if reader.peek(4) == unpack.ZIP and not name.lower().endswith(_OUTLOOK_SUFFIXES):
            position = file.tell()
            try:
                found = self._members(unpack.zip_members(zipfile.ZipFile(file)), name, 1)
            except unpack.ZIP_ERRORS:
                file.seek(position)
        for message in found:
            yield message
            self._on_read(file.tell())

    def _stream(self, reader: BlockReader, name: str, depth: int) -> Found:
        start = reader.peek(_START)
        try:
            if depth > MAX_NESTING:
                self.strays.add(name)
            elif name.lower().endswith(_OUTLOOK_SUFFIXES) and start.startswith(_OUTLOOK_STARTS):
                self.outlook.add(name)
            elif start.startswith(unpack.GZIP):
                yield from self._stream(BlockReader(unpack.gunzip(reader)), name, depth + 1)
            elif start[257:263] in (b"ustar\0", b"ustar "):
                yield from self._members(unpack.tar_members(reader), name, depth + 1)
            elif start.startswith(unpack.ZIP) and (not depth or name.lower().endswith(".zip")):
                yield from self._members(unpack.streamed_zip_members(reader), name, depth + 1)
            else:
                yield from self._mail(reader, start, name)
        except Damaged:
            self.damaged.add(name)

    def _members(self, members: Members, name: str, depth: int) -> Found:
        damaged = self.damaged.count
        try:
            for member, blocks in members:
                yield from self._stream(BlockReader(blocks), f"{name}/{member}", depth)
        except Damaged:
            if self.damaged.count == damaged:
                self.damaged.add(name)

    def _mail(self, reader: BlockReader, start: bytes, name: str) -> Found:
        if b"\r" in start and b"\n" not in start:
            # Mail programs of the classic Mac OS ended lines with CR alone.
            reader = BlockReader(block.replace(b"\r", b"\n") for block in reader.rest())
            start = reader.peek(_START)
        lead = _LEAD.match(start)
        start = start[len(reader.read(lead.end() if lead else 0)) :]
        place = location_of(name)
        is_mbox = mbox.is_mbox(start)
        if is_mbox and not place.in_maildir:
            is_eml = name.lower().endswith(".eml")
            for entry in mbox.split_mbox(start, reader.rest(), trust_end=is_eml):
                yield place, entry
            return
        if is_mbox:
            start = start[len(reader.read(start.index(b"\n") + 1)) :]
        if (length := _EMLX_LENGTH.match(start)) and _is_message(start[length.end() :]):
            reader.read(length.end())
            entry, place = (
                mbox.single_message(reader.take(int(length[1]))),
                location_of(name, single=True),
            )
            yield place._replace(flags=place.flags | emlx_flags(reader.read(_START))), entry
        elif _is_message(start):
            place = place if place.in_maildir else location_of(name, single=True)
            yield place, mbox.single_message(reader.rest())
        elif not start:
            # Raises if the file is empty only because it could not be unpacked.
            next(reader.rest(), None)
        elif not _SYSTEM_FILES.search(name):
            self.strays.add(name)


def _is_message(start: bytes) -> bool:
    head, _ = mbox.split_head(start)
    if not _FIELD.match(head):
        return False
    fields = set()
    for field in _MAIL_FIELDS.finditer(b"\n" + head):
        fields.add(field[1].lower())
        if len(fields) >= 2 and fields != {b"date", b"subject"}:
            return True
    return False
