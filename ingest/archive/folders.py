"""What a message's folder, file name and status headers say of it."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ingest.archive.label_names import folder_role

# Marks are plain bits, as IntFlag arithmetic is too slow to do for every message.
READ, STARRED, IN_SENT, TRASH, SPAM, DRAFT = 1, 2, 4, 8, 16, 32
BINNED = TRASH | SPAM | DRAFT
_ROLES = {"SENT": IN_SENT, "TRASH": TRASH, "SPAM": SPAM, "DRAFT": DRAFT}
_MAILDIR_FLAGS = {"S": READ, "F": STARRED, "T": TRASH, "D": DRAFT}
_MAILDIR_INFO = re.compile(r"[:;!_]2,([A-Za-z]*)$")
_DELIVERY = re.compile(r"\d{9,}\.")
_PACKED = (".zip", ".tar", ".tgz", ".gz")
_SUFFIXES = re.compile(r"(\.(mbox|mbx|sbd|gz|zip))+$", re.I)


class Place(NamedTuple):
    name: str
    marks: int
    label: str
    """The Maildir subfolder, unless it is a standard one."""
    in_maildir: bool
    """Its name is a Maildir message's, so it is never split."""


def place_of(name: str, *, single: bool = False) -> Place:
    """`single` says that the file is one message, so its own name is no folder's."""
    # A file's name need not be valid Unicode, but a label's must.
    name = name.encode(errors="replace").decode()
    *folders, file = name.split("/")
    if folders and folders[-1] in ("cur", "new"):
        info = _MAILDIR_INFO.search(file)
        flags = sum(_MAILDIR_FLAGS.get(flag, 0) for flag in set(info[1] if info else ""))
        marks, label = _maildir_folder(tuple(folders[:-1]))
        return Place(name, marks | flags, label, bool(info or _DELIVERY.match(file)))
    return Place(name, _folder_marks(tuple(folders if single else [*folders, file])), "", False)


@lru_cache(maxsize=1024)
def _folder_marks(folders: tuple[str, ...]) -> int:
    marks = 0
    for depth, folder in enumerate(folders):
        role = _ROLES.get(folder_role(_SUFFIXES.sub("", folder)), 0)
        # Whoever imports "trash.mbox" by name wants to see what is in it.
        marks |= role if depth else role & IN_SENT
    return marks


@lru_cache(maxsize=1024)
def _maildir_folder(folders: tuple[str, ...]) -> tuple[int, str]:
    top, below = folders[:1], list(folders[1:])
    if below and below[-1].startswith("."):
        below = below[-1][1:].split(".")
    elif below and top[0].lower().endswith(_PACKED) and not folder_role(below[0]):
        del below[0]  # The folder that was packed.
    if "Maildir" in below:
        del below[: below.index("Maildir") + 1]
    below = [name for name in below if name.lower() not in ("inbox", "[gmail]", "")]
    marks = _folder_marks((*top, *below))
    return marks, "" if marks else "/".join(below)


def header_marks(fields: dict[str, str]) -> int:
    marks = READ if "R" in fields.get("status", "") and fields["status"].isupper() else 0
    for flag, mark in (("A", READ), ("F", STARRED), ("D", TRASH), ("T", DRAFT)):
        if flag in fields.get("x-status", ""):
            marks |= mark
    if "x-mozilla-status" in fields:
        with suppress(ValueError):
            bits = int(fields["x-mozilla-status"], 16)
            marks |= (bits & 1 and READ) | (bits & 4 and STARRED) | (bits & 8 and TRASH)
    if "x-folder" in fields:
        # Exports from Outlook and Notes name the folder in a header.
        marks |= _folder_marks((fields["x-folder"].replace("\\", "/").rpartition("/")[2],))
    return marks
