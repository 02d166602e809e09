"""Reading Gmail's JSON. Empty lists are left out of it, and ids come as strings or numbers."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from index.labels import CHAT
from index.records import Alias, Label
from ingest.base64_text import from_base64
from ingest.gmail.records import (
    ChangeKind,
    DraftPage,
    HistoryPage,
    HistoryRecord,
    MessagePage,
    Profile,
)
from ingest.provider import DraftRef, Fetched, RetryLater, Sent, Watch

Json = dict[str, Any]
T = TypeVar("T")

_CHANGE_KINDS: dict[str, ChangeKind] = {
    "messagesAdded": "added",
    "labelsAdded": "labelled",
    "labelsRemoved": "unlabelled",
    "messagesDeleted": "deleted",
}


def read(content: bytes, reader: Callable[[Json], T]) -> T:
    try:
        return reader(msgspec.json.decode(content, type=dict))
    except (msgspec.DecodeError, ValueError, LookupError, TypeError, AttributeError):
        raise RetryLater("Gmail's answer could not be read.", maybe_done=True) from None


def profile(answer: Json) -> Profile:
    return Profile(
        answer["emailAddress"].lower(),
        int(answer["historyId"]),
        int(answer.get("messagesTotal") or 0),
    )


def aliases(answer: Json) -> list[Alias]:
    entries = sorted(answer.get("sendAs") or (), key=lambda entry: not entry.get("isPrimary"))
    return [
        Alias(
            entry.get("displayName") or "",
            entry["sendAsEmail"].lower(),
            entry.get("replyToAddress") or "",
            entry.get("signature") or "",
            bool(entry.get("isDefault")),
        )
        for entry in entries
        if entry.get("verificationStatus") != "pending"
    ]


def label(answer: Json) -> Label:
    kind = "system" if str(answer.get("type")).lower() == "system" else "user"
    return Label(str(answer["id"]), str(answer.get("name") or answer["id"]), kind)


def labels(answer: Json) -> list[Label]:
    return [label(entry) for entry in answer.get("labels") or ()]


def listing(answer: Json) -> MessagePage:
    return MessagePage([_ids(entry) for entry in answer.get("messages") or ()], _next_token(answer))


def history(answer: Json, start: int) -> HistoryPage:
    records = answer.get("history") or ()
    changes = [change for record in records for change in _changes(record)]
    position = answer.get("historyId") or max((int(r["id"]) for r in records), default=start)
    return HistoryPage(changes, _next_token(answer), int(position))


def _changes(record: Json) -> Iterator[HistoryRecord]:
    for key, kind in _CHANGE_KINDS.items():
        for entry in record.get(key) or ():
            message = entry["message"]
            labelled = message if kind == "added" else entry
            yield HistoryRecord(int(record["id"]), kind, *_ids(message), _label_ids(labelled))


def message(answer: Json, raw: bool) -> Fetched:
    labels = _label_ids(answer)
    has_raw = raw and ("raw" in answer or CHAT not in labels)
    return Fetched(
        *_ids(answer),
        labels,
        int(answer.get("historyId") or 0),
        int(answer.get("internalDate") or 0),
        from_base64(answer["raw"]) if has_raw else b"",
        int(answer.get("sizeEstimate") or 0),
    )


def watch(answer: Json, default_expiry: float) -> Watch:
    expires_at = int(answer.get("expiration") or 0) / 1000
    return Watch(str(int(answer.get("historyId") or 0)), expires_at or default_expiry)


def draft_ref(answer: Json) -> DraftRef:
    return DraftRef(str(answer["id"]), *_ids(answer["message"]))


def draft_listing(answer: Json) -> DraftPage:
    drafts = [draft_ref(entry) for entry in answer.get("drafts") or ()]
    return DraftPage(drafts, _next_token(answer))


def sent(answer: Json) -> Sent:
    return Sent(*_ids(answer))


def _ids(message: Json) -> tuple[str, str]:
    return str(message["id"]), str(message.get("threadId") or message["id"])


def _label_ids(holder: Json) -> frozenset[str]:
    return frozenset(map(str, holder.get("labelIds") or ()))


def _next_token(answer: Json) -> str | None:
    token = answer.get("nextPageToken")
    return None if token in (None, "") else str(token)
