"""The Gmail calls that Mailpane makes, for one inbox.

Thread-safe. No method sleeps or tries again: each makes its request once and raises a
`ProviderError`. `urgent` lets a call use the quota's reserve.
"""

import base64
import functools
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from index.clock import DAY
from index.labels import DRAFT, SENT
from index.records import Alias, Label
from ingest.compose.writing import MAX_LETTER_BYTES
from ingest.gmail import outline, responses
from ingest.gmail.channel import Channel
from ingest.gmail.failures import OTHER_WATCH, rejection
from ingest.gmail.oauth import AccessToken
from ingest.gmail.quota import Quota
from ingest.gmail.records import DraftPage, HistoryPage, MessagePage, Profile
from ingest.gmail.transport import Meter
from ingest.provider import (
    DraftRef,
    DraftSent,
    Fetched,
    Gone,
    ProviderError,
    Rejected,
    RetryLater,
    Sent,
    Watch,
)

MAX_FETCH = 25
MAX_MODIFY = 1000
UPLOAD_FROM_BYTES = 3_000_000
"""A larger draft goes to the upload endpoint, as its base64 would not fit a plain request."""

_BATCH_MODIFY = "messages.batchModify"
_ID = re.compile(r"[\w-][\w.:@=+~-]{0,255}", re.ASCII)


class _Resources:
    """Google's request builders. They hold no credentials, so all inboxes share them."""

    def __init__(self, api_url: str) -> None:
        from googleapiclient.discovery import build_from_document
        from googleapiclient.discovery_cache import get_static_doc

        document = json.loads(get_static_doc("gmail", "v1"))
        # The `api_endpoint` option would leave uploads addressed to Google.
        document["rootUrl"] = document["mtlsRootUrl"] = api_url
        # The library uses the schemas only to write docstrings, which is most of its work here.
        document["schemas"] = {name: {"type": "object"} for name in document["schemas"]}
        # With no `http` at all, the library goes looking for default credentials.
        self.users = build_from_document(document, http=object()).users()
        self.messages = self.users.messages()
        self.labels = self.users.labels()
        self.history = self.users.history()
        self.drafts = self.users.drafts()
        self.send_as = self.users.settings().sendAs()


_resources = functools.lru_cache(maxsize=8)(_Resources)


class Gmail:
    """A client for one account."""

    def __init__(
        self,
        api_url: str,
        authorize: Callable[[], AccessToken],
        quota: Quota,
        load_replaced_drafts: Callable[[], dict[str, str]] = dict,
    ) -> None:
        """`authorize` runs before every call, and may raise to forbid it."""
        self.quota = quota
        self._api_url = api_url.rstrip("/") + "/"
        self._channel = Channel(self._api_url, authorize, quota)
        self._load_replaced_drafts = load_replaced_drafts

    @functools.cached_property
    def replaced_drafts(self) -> dict[str, str]:
        """Gmail's id for each draft that had to be made anew, by the id that callers know."""
        return self._load_replaced_drafts()

    @property
    def _api(self) -> _Resources:
        return _resources(self._api_url)

    def profile(self, *, urgent: bool = False) -> Profile:
        request = self._api.users.getProfile(userId="me")
        return responses.read(self._channel.call("getProfile", request, urgent), responses.profile)

    def aliases(self, *, urgent: bool = False) -> list[Alias]:
        """The addresses that this account may send from, its own first."""
        request = self._api.send_as.list(userId="me")
        return responses.read(self._channel.call("sendAs.list", request, urgent), responses.aliases)

    def labels(self, *, urgent: bool = False) -> list[Label]:
        request = self._api.labels.list(userId="me")
        return responses.read(self._channel.call("labels.list", request, urgent), responses.labels)

    def create_label(self, name: str, hidden: bool = False, *, urgent: bool = False) -> Label:
        body = {
            "name": name,
            "labelListVisibility": "labelHide" if hidden else "labelShow",
            "messageListVisibility": "hide" if hidden else "show",
        }
        request = self._api.labels.create(userId="me", body=body)
        return responses.read(self._channel.call("labels.create", request, urgent), responses.label)

    def list_messages(
        self,
        label_ids: Iterable[str] = (),
        query: str | None = None,
        page_token: str | None = None,
        limit: int = 500,
        *,
        include_spam_trash: bool = True,
        urgent: bool = False,
    ) -> MessagePage:
        request = self._api.messages.list(
            userId="me",
            labelIds=list(label_ids) or None,
            q=query or None,
            pageToken=page_token,
            maxResults=limit,
            includeSpamTrash=include_spam_trash,
        )
        return responses.read(
            self._channel.call("messages.list", request, urgent), responses.listing
        )

    def all_messages(
        self, query: str, *, include_spam_trash: bool = True, page_size: int = 500
    ) -> Iterator[tuple[str, str]]:
        """The id and thread id of each match, newest first. Pages are listed as they are needed."""
        token = None
        while True:
            page = self.list_messages(
                (), query, token, page_size, include_spam_trash=include_spam_trash, urgent=True
            )
            yield from page.messages
            if not (token := page.next_token):
                return

    def history(
        self, start: int, page_token: str | None = None, *, urgent: bool = False
    ) -> HistoryPage:
        """Changes after `start`, oldest first. Raises `Gone` if Gmail has forgotten that point."""
        request = self._api.history.list(
            userId="me", startHistoryId=str(start), pageToken=page_token, maxResults=500
        )
        content = self._channel.call("history.list", request, urgent)
        return responses.read(content, lambda answer: responses.history(answer, start))

    def fetch(
        self, ids: Iterable[str], *, urgent: bool = False, meter: Meter | None = None
    ) -> dict[str, Fetched | ProviderError]:
        """Whole messages, in one round trip.

        What Gmail says about a message, an error included, is that id's entry. A failure of the
        round trip itself (quota, grant, network, the batch as a whole) is raised.
        """
        return self._get_messages(ids, "raw", urgent, meter)

    def fetch_outlines(
        self, ids: Iterable[str], *, urgent: bool = False, meter: Meter | None = None
    ) -> dict[str, Fetched | ProviderError]:
        """As `fetch` and at the same price, but without the bytes of attachments."""
        return self._get_messages(ids, "full", urgent, meter)

    def fetch_labels(
        self, ids: Iterable[str], *, urgent: bool = False
    ) -> dict[str, Fetched | ProviderError]:
        """As `fetch`, with `raw` empty, at a third of the price."""
        return self._get_messages(ids, "minimal", urgent, None)

    def watch(self, topic: str, *, urgent: bool = False) -> Watch:
        def start() -> bytes:
            request = self._api.users.watch(userId="me", body={"topicName": topic})
            return self._channel.call("watch", request, urgent)

        try:
            content = start()
        except Rejected as error:
            if error.reason != OTHER_WATCH:
                raise
            self.stop_watch(urgent=urgent)
            content = start()
        return responses.read(
            content, lambda answer: responses.watch(answer, self.quota.clock() + DAY)
        )

    def stop_watch(self, *, urgent: bool = False) -> None:
        self._channel.call("stop", self._api.users.stop(userId="me"), urgent)

    def modify(
        self, ids: Iterable[str], add: Iterable[str], remove: Iterable[str], *, urgent: bool = False
    ) -> None:
        """Change the labels of up to `MAX_MODIFY` messages. Adding TRASH or SPAM moves them."""
        ids, body = list(ids), {"addLabelIds": sorted(add), "removeLabelIds": sorted(remove)}
        if len(ids) > MAX_MODIFY:
            raise ValueError(f"Gmail changes at most {MAX_MODIFY} messages in one call.")
        if not ids or not any(body.values()):
            return
        if len(ids) * self.quota.price("messages.modify") < self.quota.price(_BATCH_MODIFY):
            # Gmail refuses a draft or a deleted message here, where the batch passes over it.
            with suppress(Rejected, Gone):
                for id in ids:
                    request = self._api.messages.modify(userId="me", id=_segment(id), body=body)
                    self._channel.call("messages.modify", request, urgent)
                return
        request = self._api.messages.batchModify(userId="me", body={"ids": ids, **body})
        self._channel.call(_BATCH_MODIFY, request, urgent)

    def list_drafts(self, page_token: str | None = None, *, urgent: bool = False) -> DraftPage:
        request = self._api.drafts.list(userId="me", pageToken=page_token, maxResults=500)
        page = responses.read(
            self._channel.call("drafts.list", request, urgent), responses.draft_listing
        )
        replaced = self.replaced_drafts
        first_ids = {gmail_id: draft_id for draft_id, gmail_id in replaced.items()}
        drafts = [
            draft._replace(draft_id=first_ids.get(draft.draft_id, draft.draft_id))
            for draft in page.drafts
            if draft.draft_id not in replaced
        ]
        return DraftPage(drafts, page.next_token)

    def gmail_id(self, draft_id: str) -> str:
        """The id under which Gmail has this draft."""
        return _segment(self.replaced_drafts.get(draft_id, draft_id))

    def get_draft(self, draft_id: str, raw: bool = True, *, urgent: bool = False) -> Fetched:
        """Raises `Gone` for anything but a draft, and `DraftSent` if it is known to be sent."""
        return self._get_draft(self.gmail_id(draft_id), raw, urgent)

    def create_draft(
        self, raw: bytes, thread_id: str | None = None, *, urgent: bool = False
    ) -> DraftRef:
        request = self._api.drafts.create(userId="me", **_draft_content(raw, thread_id))
        return responses.read(
            self._channel.call("drafts.create", request, urgent), responses.draft_ref
        )

    def update_draft(
        self, draft_id: str, raw: bytes, thread_id: str | None = None, *, urgent: bool = False
    ) -> DraftRef:
        gmail_id = self.gmail_id(draft_id)
        request = self._api.drafts.update(
            userId="me", id=gmail_id, **_draft_content(raw, thread_id)
        )
        content = self._write_draft("drafts.update", gmail_id, request, urgent)
        return responses.read(content, responses.draft_ref)._replace(draft_id=draft_id)

    def delete_draft(self, draft_id: str, *, urgent: bool = False) -> None:
        self.delete_draft_by_gmail_id(self.gmail_id(draft_id), urgent=urgent)

    def delete_draft_by_gmail_id(self, gmail_id: str, *, urgent: bool = False) -> None:
        # Given the id of a sent draft, drafts.delete destroys the sent message.
        self._get_draft(gmail_id, False, urgent)
        request = self._api.drafts.delete(userId="me", id=gmail_id)
        self._channel.call("drafts.delete", request, urgent)

    def send_draft(
        self,
        draft_id: str,
        raw: bytes | None = None,
        thread_id: str | None = None,
        *,
        urgent: bool = False,
    ) -> Sent:
        """Send the draft as Gmail has it, or `raw` in its place.

        After a `RetryLater` with `maybe_done`, the mail may be on its way: do not send again.
        """
        content = {"body": {}} if raw is None else _draft_content(raw, thread_id)
        gmail_id = content["body"]["id"] = self.gmail_id(draft_id)
        request = self._api.drafts.send(userId="me", **content)
        return responses.read(
            self._write_draft("drafts.send", gmail_id, request, urgent), responses.sent
        )

    def _get_draft(self, gmail_id: str, raw: bool, urgent: bool) -> Fetched:
        request = self._api.drafts.get(userId="me", id=gmail_id, format="raw" if raw else "minimal")
        content = self._channel.call("drafts.get.raw" if raw else "drafts.get", request, urgent)
        message = responses.read(content, lambda answer: responses.message(answer["message"], raw))
        if DRAFT in message.labels:
            return message
        # A draft's id can outlive the draft, and then names the message that it became.
        if SENT in message.labels:
            raise DraftSent(message.id, message.thread_id)
        raise Gone("That message is not a draft.")

    def _write_draft(self, name: str, gmail_id: str, request: Any, urgent: bool) -> bytes:
        try:
            return self._channel.call(name, request, urgent)
        except Rejected as error:
            if error.status == 400:
                # Gmail refuses a sent draft with a 400. Reading it raises `Gone` if that is why.
                with suppress(RetryLater):
                    self._get_draft(gmail_id, False, urgent)
            raise

    def _get_messages(
        self, ids: Iterable[str], form: str, urgent: bool, meter: Meter | None
    ) -> dict[str, Fetched | ProviderError]:
        found: dict[str, Fetched | ProviderError] = {id: _no_such_id() for id in ids}
        wanted = [id for id in found if _ID.fullmatch(id)]
        if not wanted:
            return found
        name = "messages.get" if form == "minimal" else "messages.get.raw"
        urls = [self._api.messages.get(userId="me", id=id, format=form).uri for id in wanted]
        outcomes = self._channel.get_each(name, urls, urgent, meter)
        for id, outcome in zip(wanted, outcomes, strict=True):
            found[id] = (
                outcome if isinstance(outcome, ProviderError) else _message(id, outcome, form)
            )
        return found


def _message(id: str, content: bytes, form: str) -> Fetched | ProviderError:
    reader = (
        outline.read if form == "full" else functools.partial(responses.message, raw=form == "raw")
    )
    try:
        message = responses.read(content, reader)
    except (RetryLater, outline.NoOutline) as error:
        return error
    return message if message.id == id else RetryLater("Gmail answered with another message.")


def _no_such_id() -> Gone:
    return Gone("That is not a Gmail id.")


def _segment(id: str) -> str:
    """An id such as ".." or "a/b" would address something else, and Gmail issues none like it."""
    if not _ID.fullmatch(id):
        raise _no_such_id()
    return id


def _draft_content(raw: bytes, thread_id: str | None) -> dict[str, Any]:
    from googleapiclient.http import MediaIoBaseUpload

    if len(raw) > MAX_LETTER_BYTES:
        raise rejection(413, "tooLarge", "A message may be 35 MB at most, once encoded.")
    message = {"threadId": thread_id} if thread_id else {}
    if len(raw) < UPLOAD_FROM_BYTES:
        return {"body": {"message": {**message, "raw": base64.urlsafe_b64encode(raw).decode()}}}
    # Resumable, because the library's multipart upload cannot carry 8-bit text.
    upload = MediaIoBaseUpload(io.BytesIO(raw), "message/rfc822", chunksize=-1, resumable=True)
    return {"body": {"message": message}, "media_body": upload}
