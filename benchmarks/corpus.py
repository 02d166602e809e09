"""A mailbox of any size: public mail repeated under new ids and dates, or else generated mail."""

import gzip
import os
import re
import time
from collections.abc import Iterator
from email.utils import formatdate
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from index.clock import DAY
from mailpane.simulator.sample import sample_mailbox

DATA = Path(os.environ.get("MAILPANE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
ME = "me@example.com"
INBOX_SHARE = 0.05
SPAN = 1000 * DAY

_OWNERS = re.compile(
    rb"(rick\.buy|richard\.buy|rbuy|andrew(\.h)?\.lewis|h\.\.lewis|alewis)@(ect\.)?enron\.com"
)
_REPLACED = re.compile(
    rb"(?im)^(date|message-id|in-reply-to|references|x-gm-thrid|x-gmail-labels):.*\n([ \t].*\n)*"
)
_SUBJECT = re.compile(rb"(?im)^subject:[ \t]*((?:re|fwd?):\s*|\[[^]\n]*\]\s*)*(.*)")
_FROM_ME = re.compile(rb"(?im)^from:.*" + ME.encode())
_NAMES = {"INBOX": "Inbox", "UNREAD": "Unread", "SENT": "Sent"}


class Mail(NamedTuple):
    id: str
    thread_id: str
    received_ms: int
    labels: frozenset[str]
    raw: "partial[bytes]"
    size: int


def source() -> str:
    return "public mail" if (DATA / "mailboxes").exists() else "generated mail"


@cache
def _originals() -> list[tuple[bytes, bytes, bool]]:
    """Each message without its ids and date, what it is about, and whether the owner wrote it."""
    raws = [
        raw
        for path in sorted(DATA.glob("mailboxes/*.mbox.gz"))
        for raw in re.split(rb"(?m)^From .*\n", gzip.decompress(path.read_bytes()))[1:]
    ] or [mail.raw().replace(b"\r\n", b"\n") for mail in sample_mailbox(ME, 7000, now=time.time())]
    originals = []
    for raw in raws:
        head, _, body = _OWNERS.sub(ME.encode(), raw).partition(b"\n\n")
        subject = _SUBJECT.search(head)
        topic = subject[2].strip().lower() if subject else b""
        body = re.sub(rb"(?m)^From ", b">From ", body)
        rest = _REPLACED.sub(b"", head + b"\n") + b"\n" + body
        originals.append((rest, topic, bool(_FROM_ME.search(head))))
    return originals


def mailbox(
    count: int, now: float, inbox_share: float = INBOX_SHARE, *, all_unread: bool = False
) -> Iterator[Mail]:
    """Oldest first. A third of the inbox is unread, or all received mail is unread in the inbox."""
    originals, rng = _originals(), Random(count)
    threads: dict[bytes, str] = {}
    for number in range(count):
        place = number % len(originals)
        if not place:
            threads.clear()
        rest, topic, is_mine = originals[place]
        ms = int((now - SPAN * (1 - number / count) - 600) * 1000)
        id = f"{ms << 20 | number & 0xFFFFF:x}"
        thread_id = threads.setdefault(topic, id) if topic else id
        # Recent mail is the likelier to be in the inbox still.
        chance = inbox_share * 3 * (number / count) ** 2
        labels = ["SENT"] if is_mine else ["INBOX"] * (rng.random() < chance)
        labels += ["UNREAD"] * ("INBOX" in labels and rng.random() < 1 / 3)
        if all_unread and not is_mine:
            labels = ["INBOX", "UNREAD"]
        yield Mail(
            id, thread_id, ms, frozenset(labels), partial(_raw, id, thread_id, ms, rest), len(rest)
        )


def _raw(id: str, thread_id: str, ms: int, rest: bytes) -> bytes:
    head = f"Message-ID: <{id}@example.com>\nDate: {formatdate(ms / 1000)}\n"
    if id != thread_id:
        head += f"In-Reply-To: <{thread_id}@example.com>\n"
    return head.encode() + rest


def write_takeout(path: Path, mails: Iterator[Mail]) -> Path:
    with path.open("wb") as file:
        for mail in mails:
            when = time.strftime("%a %b %d %H:%M:%S +0000 %Y", time.gmtime(mail.received_ms / 1000))
            labels = ",".join(_NAMES[label] for label in sorted(mail.labels)) or "Archived"
            head = f"X-GM-THRID: {int(mail.thread_id, 16)}\nX-Gmail-Labels: {labels}\n"
            file.write(f"From {int(mail.id, 16)}@xxx {when}\n{head}".encode() + mail.raw() + b"\n")
    return path


def write_maildir(path: Path, mails: Iterator[Mail]) -> Path:
    for name in ("cur", "new", "tmp"):
        (path / name).mkdir(parents=True)
    for mail in mails:
        (path / "cur" / f"{mail.id}:2,{'S' * ('UNREAD' not in mail.labels)}").write_bytes(
            mail.raw()
        )
    return path
