"""What a message's folder, file name and status headers say of it."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ingest.archive.label_names import folder_role

# Flags are plain bits, as IntFlag arithmetic is too slow to do for every message.
READ, STARRED, IN_SENT, TRASH, SPAM, DRAFT = 1, 2, 4, 8, 16, 32
KEPT_FROM_INBOX = TRASH | SPAM | DRAFT
_ROLES = {"SENT": IN_SENT, "TRASH": TRASH, "SPAM": SPAM, "DRAFT": DRAFT}
_MAILDIR_FLAGS = {"S": READ, "F": STARRED, "T": TRASH, "D": DRAFT}
_MAILDIR_INFO = re.compile(r"[:;!_]2,([A-Za-z]*)$")
_DELIVERY = re.compile(r"\d{9,}\.")
_PACKED = (".zip", ".tar", ".tgz", ".gz")
_SUFFIXES = re.compile(r"(\.(mbox|mbx|sbd|gz|zip))+$", re.I)


class Location(NamedTuple):
    """Where a message lies in an archive, and the flags that follow from that."""

    name: str
    flags: int
    label: str
    """The Maildir subfolder, unless it is a standard one."""
    in_maildir: bool
    """The file is named like a Maildir message, so it is never split as an mbox."""


def location_of(name: str, *, single: bool = False) -> Location:
    """`single` says that the file is one message, so its name is not a folder name."""
    # A file name may be invalid Unicode, and a label made from it must not be.
    name = name.encode(errors="replace").decode()
    *folders, file = name.split("/")
    if folders and folders[-1] in ("cur", "new"):
        info = _MAILDIR_INFO.search(file)
        own = sum(_MAILDIR_FLAGS.get(flag, 0) for flag in set(info[1] if info else ""))
        flags, label = _maildir_folder(tuple(folders[:-1]))
        return Location(name, flags | own, label, bool(info or _DELIVERY.match(file)))
    return Location(name, _folder_flags(tuple(folders if single else [*folders, file])), "", False)


@lru_cache(maxsize=1024)
def _folder_flags(folders: tuple[str, ...]) -> int:
    flags = 0
    for depth, folder in enumerate(folders):
        role = _ROLES.get(folder_role(_SUFFIXES.sub("", folder)), 0)
        # Whoever imports "trash.mbox" by name wants to see what is in it.
        flags |= role if depth else role & IN_SENT
    return flags


@lru_cache(maxsize=1024)
def _maildir_folder(folders: tuple[str, ...]) -> tuple[int, str]:
    top, below = folders[:1], list(folders[1:])
    if below and below[-1].startswith("."):
        below = below[-1][1:].split(".")
    elif below and top[0].lower().endswith(_PACKED) and not folder_role(below[0]):
        del below[0]  # The top folder of a packed archive is not a mail folder.
    if "Maildir" in below:
        del below[: below.index("Maildir") + 1]
    below = [name for name in below if name.lower() not in ("inbox", "[gmail]", "")]
    flags = _folder_flags((*top, *below))
    return flags, "" if flags else "/".join(below)


def header_flags(fields: dict[str, str]) -> int:
    flags = READ if "R" in fields.get("status", "") and fields["status"].isupper() else 0
    for flag, mark in (("A", READ), ("F", STARRED), ("D", TRASH), ("T", DRAFT)):
        if flag in fields.get("x-status", ""):
            flags |= mark
    if "x-mozilla-status" in fields:
        with suppress(ValueError):
            bits = int(fields["x-mozilla-status"], 16)
            flags |= (bits & 1 and READ) | (bits & 4 and STARRED) | (bits & 8 and TRASH)
    if "x-folder" in fields:
        # Exports from Outlook and Notes name the folder in a header.
        flags |= _folder_flags((fields["x-folder"].replace("\\", "/").rpartition("/")[2],))
    return flags
