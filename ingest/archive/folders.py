"""What a message's folder, file name and status headers say of it."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ingest.archive.label_names import NO_LABEL, folder_role

# Flags are plain bits, as IntFlag arithmetic is too slow to do for every message.
READ, STARRED, IN_SENT, TRASH, SPAM, DRAFT, ARCHIVED, IN_INBOX = (1 << bit for bit in range(8))
FILED = 256
"""It is in a folder of the user's. That keeps it from the inbox, if the archive has an inbox."""
KEPT_FROM_INBOX = TRASH | SPAM | DRAFT | ARCHIVED | FILED
_ROLES = {
    "INBOX": IN_INBOX,
    "SENT": IN_SENT,
    "TRASH": TRASH,
    "SPAM": SPAM,
    "DRAFT": DRAFT,
    "STARRED": STARRED | ARCHIVED,
    NO_LABEL: ARCHIVED,
}
_EMLX_FLAGS = {0: READ, 1: TRASH, 4: STARRED, 6: DRAFT}
"""By the number of their bit."""
_PROVIDER_FOLDERS = ("inbox", "[gmail]", "[google mail]", "")
_MAILDIR_FLAGS = {"S": READ, "F": STARRED, "T": TRASH, "D": DRAFT}
_MAILDIR_INFO = re.compile(r"[:;!_]2,([A-Za-z]*)$")
_DELIVERY = re.compile(r"\d{9,}\.")
_IMAP_UTF7 = re.compile(r"&((?:[A-Za-z0-9+,]{3,})?)-")
_PACKED = (".zip", ".tar", ".tgz", ".gz")
_SUFFIXES = re.compile(r"(\.(mbox|mbx|sbd|gz|zip))+$", re.I)


class Location(NamedTuple):
    """Where a message lies in an archive, and the flags that follow from that."""

    name: str
    flags: int
    label: str
    """Its folder, unless it is a standard one."""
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
    path = tuple(folders if single else [*folders, file])
    # Thunderbird keeps a folder's children in NAME.sbd, and Apple Mail a folder in NAME.mbox.
    nested = [one for one in folders if one.lower().endswith((".sbd", ".mbox"))]
    if single or file == "mbox" or not folders:
        return Location(name, *_placed(path, tuple(nested)), False)
    return Location(name, *_placed(tuple(folders), (*nested, file)), False)


@lru_cache(maxsize=1024)
def _placed(above: tuple[str, ...], folder: tuple[str, ...]) -> tuple[int, str]:
    """The flags and the label of a mail folder, given by its path, that lies in other folders."""
    names = [_SUFFIXES.sub("", one) for one in folder]
    own = [_from_imap(one) for one in names if one.lower() not in _PROVIDER_FOLDERS]
    flags = _folder_flags((*above, *own)) & ~IN_INBOX
    if not own or (len(own) == 1 and folder_role(own[0]) == "INBOX"):
        return flags | IN_INBOX * bool(names), ""
    is_standard = flags & ~ARCHIVED or (len(own) == 1 and folder_role(own[0]))
    return (flags or ARCHIVED, "") if is_standard else (flags | FILED, "/".join(own))


def _from_imap(name: str) -> str:
    """Programs that copy an IMAP account keep its spelling of names (RFC 3501, 5.1.3)."""
    return _IMAP_UTF7.sub(lambda run: _utf7(run[1]) if run[1] else "&", name)


def _utf7(letters: str) -> str:
    try:
        return f"+{letters.replace(',', '/')}-".encode().decode("utf-7").encode().decode()
    except UnicodeError:
        return f"&{letters}-"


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
    if below and below[-1].lower().startswith((".", "inbox.", "[gmail].", "[google mail].")):
        below = below[-1].split(".")
    elif below and top[0].lower().endswith(_PACKED) and not folder_role(below[0]):
        del below[0]  # The top folder of a packed archive is not a mail folder.
    if "Maildir" in below:
        del below[: below.index("Maildir") + 1]
    return _placed(top, tuple(below or ["inbox"]))


def emlx_flags(plist: bytes) -> int:
    """From the property list that Apple Mail writes after a message."""
    found = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})<", plist)
    return sum(flag for bit, flag in _EMLX_FLAGS.items() if found and int(found[1]) >> bit & 1)


def header_flags(fields: dict[str, str]) -> int:
    flags = READ if "R" in fields.get("status", "") and fields["status"].isupper() else 0
    for flag, mark in (("A", READ), ("F", STARRED), ("D", TRASH), ("T", DRAFT)):
        if flag in fields.get("x-status", ""):
            flags |= mark
    if "x-mozilla-status" in fields:
        with suppress(ValueError):
            bits = int(fields["x-mozilla-status"], 16)
            flags |= (bits & 1 and READ) | (bits & 4 and STARRED) | (bits & 8 and TRASH)
    with suppress(KeyError, ValueError):
        flags |= int(fields["x-mozilla-status2"], 16) & 0x200000 and TRASH  # Deleted on the server.
    if "x-folder" in fields:
        # Exports from Outlook and Notes name the folder in a header.
        flags |= _folder_flags((fields["x-folder"].replace("\\", "/").rpartition("/")[2],))
    return flags
