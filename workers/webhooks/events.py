"""Finding an inbox's new mail in its index, and recording one event for each message.

The record is in the state database, so it holds when the index is restored or fetched again.
"""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from index.clock import DAY
from index.query import arrivals
from index.records import NewMail
from index.state.cipher import Cipher
from index.state.webhooks import Delivery, Mark, Subscription, WebhookStore
from index.store.backlog import Tier
from index.store.sort_key import time_of
from ingest.gmail.errors import Gone
from ingest.gmail.sync.progress import progress_of
from ingest.mime import header
from workers.accounts.mailbox import Mailbox

NEW_MESSAGE = "gmail.message.new"
REMEMBERED_FOR = 7 * DAY
_AT_ONCE = 100


def collect(
    mailbox: Mailbox, subscribed: Sequence[Subscription], store: WebhookStore, cipher: Cipher
) -> None:
    # Read first: what the index lacked then may arrive during the search below.
    progress = progress_of(mailbox.index)
    cursor = progress.state.cursor
    if cursor is None:
        return
    mark = store.mark(mailbox.id)
    if mark is None:
        began = max(min(one.created_at for one in subscribed), mailbox.inbox.granted_at or 0)
        store.set_mark(mailbox.id, mark := Mark(began, cursor))

    found = list(arrivals.since(mailbox.index, mark.cursor).items())
    dated_earlier: dict[str, int] = {}
    for start in range(0, len(found), _AT_ONCE):
        some = dict(found[start : start + _AT_ONCE])
        for message_id in store.seen_among(mailbox.id, list(some)):
            del some[message_id]
        dated_earlier |= {id: key for id, key in some.items() if time_of(key) <= mark.since}
        new = [key for id, key in some.items() if id not in dated_earlier]
        _record(mailbox, new, subscribed, store, cipher)
    if dated_earlier:
        # Old mail that was relabelled, or new mail with an old date, as Gmail's POP fetch brings.
        added = _added_since(mailbox, mark.cursor)
        new = [key for id, key in dated_earlier.items() if id in added]
        for start in range(0, len(new), _AT_ONCE):
            _record(mailbox, new[start : start + _AT_ONCE], subscribed, store, cipher)
        if old := dated_earlier.keys() - added:
            store.record(mailbox.id, dict.fromkeys(old, mailbox.services.clock()), [])

    if progress.lacking > Tier.INBOX and cursor > mark.cursor:
        since = max(mark.since, (progress.state.synced_at or 0) - REMEMBERED_FOR)
        store.set_mark(mailbox.id, Mark(since, cursor))


def _added_since(mailbox: Mailbox, cursor: int) -> set[str]:
    added: set[str] = set()
    token = None
    while True:
        try:
            page = mailbox.gmail.history(cursor, token, urgent=True)
        except Gone:
            return added
        added.update(change.message_id for change in page.changes if change.kind == "added")
        if not (token := page.next_token):
            return added


def _record(
    mailbox: Mailbox,
    keys: list[int],
    subscribed: Sequence[Subscription],
    store: WebhookStore,
    cipher: Cipher,
) -> None:
    if not keys:
        return
    with mailbox.index.folder.opened() as files:
        mails = [stored.mail for stored in files.bodies.stored(keys)]
    now = mailbox.services.clock()
    owed = []
    for mail in mails:
        event_id = hashlib.sha256(f"{mailbox.id} {mail.id}".encode()).hexdigest()[:32]
        sealed = cipher.seal(_body(event_id, mailbox.id, mail, now))
        owed += [
            Delivery(
                subscription_id=one.id,
                inbox_id=mailbox.id,
                event_id=event_id,
                sealed_body=sealed,
                due_at=now,
            )
            for one in subscribed
        ]
    if mails:
        store.record(mailbox.id, {m.id: max(now, m.received_ms / 1000) for m in mails}, owed)


def _body(event_id: str, inbox_id: str, mail: NewMail, now: float) -> str:
    headers, envelope = mail.parsed.body.headers, mail.parsed.envelope
    event = {
        "id": event_id,
        "type": NEW_MESSAGE,
        "created_at": datetime.fromtimestamp(int(now), UTC),
        "data": {
            "message_id": mail.id,
            "thread_id": mail.thread_id,
            "label_ids": sorted(mail.labels),
            "snippet": envelope.snippet,
            "from": header(headers, "from"),
            "subject": envelope.subject,
            "date": header(headers, "date"),
            "inbox_id": inbox_id,
        },
    }
    return msgspec.json.encode(event).decode()
