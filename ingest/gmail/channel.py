"""Carries one inbox's requests to Gmail: pays for them, signs them, and names their failures."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import requests

from index.clock import DAY
from ingest.gmail import batch
from ingest.gmail.failures import PRECONDITION, failure, rejection
from ingest.gmail.oauth import AccessToken
from ingest.gmail.quota import Quota
from ingest.gmail.transport import Meter, exchange, read_content
from ingest.provider import Gone, ProviderError, Rejected, RetryLater

PRECONDITION_TRIES = 3
"""Gmail's "Precondition check failed" often passes. After this many in a row it is believed."""

LONGEST_PAUSE = DAY
"""Gmail's longest limits are daily ones, so a later time is not believed."""


class Channel:
    """Stands in for `httplib2.Http` under Google's client."""

    def __init__(self, api_url: str, authorize: Callable[[], AccessToken], quota: Quota) -> None:
        self._batch_url = f"{api_url}batch/gmail/v1"
        self._authorize = authorize
        self._quota = quota
        self._limited_in_a_row = 0
        self._preconditions: Counter[str] = Counter()

    def call(self, name: str, request: Any, urgent: bool) -> bytes:
        """Run a request that Google's client built, and return the body of the answer."""
        self._authorize()
        self._quota.spend(name, urgent=urgent)
        request.postproc = lambda _, content: content
        try:
            content: bytes = request.execute(http=self)
        except ProviderError as error:
            raise self._weigh(name, [error])[0] from None
        self._weigh(name, [])
        return content

    def get_each(
        self, name: str, urls: Sequence[str], urgent: bool, meter: Meter | None
    ) -> list[bytes | ProviderError]:
        """One round trip for all. A failure that says nothing about any one of them is raised."""
        self._authorize()
        self._quota.spend(name, len(urls), urgent=urgent)
        if len(urls) == 1:
            answers = {0: self._signed("GET", urls[0], None, {}, fresh=False, meter=meter)[1]}
        else:
            answers = self._batch(name, urls, meter)
        self._quota.downloads.save()
        outcomes = [self._outcome(answers.get(number)) for number in range(len(urls))]
        errors = iter(self._weigh(name, [o for o in outcomes if isinstance(o, ProviderError)]))
        return [next(errors) if isinstance(o, ProviderError) else o for o in outcomes]

    def request(
        self,
        uri: str,
        method: str = "GET",
        body: str | bytes | IO[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[Any, bytes]:
        """The one method of `httplib2.Http` that Google's client calls."""
        import httplib2

        if isinstance(body, str):
            body = body.encode()
        elif body is not None and not isinstance(body, bytes):
            body = body.read()
        reply, answer = self._signed(method, uri, body, headers or {}, fresh=method != "GET")
        outcome = self._outcome(answer)
        if isinstance(outcome, ProviderError):
            raise outcome
        return httplib2.Response({**reply.headers, "status": reply.status_code}), outcome

    def _batch(
        self, name: str, urls: Sequence[str], meter: Meter | None
    ) -> dict[int, batch.Answer]:
        content_type, body = batch.pack(urls)
        headers = {"content-type": content_type}
        reply, whole = self._signed(
            "POST", self._batch_url, body, headers, fresh=False, meter=meter
        )
        outcome = self._outcome(whole)
        if isinstance(outcome, Gone):
            # Not to be taken for news that the messages were deleted.
            raise rejection(404, "notFound", "There is no batch endpoint at the Gmail API URL.")
        if isinstance(outcome, ProviderError):
            raise self._weigh(name, [outcome])[0]
        answers = batch.unpack(reply.headers.get("content-type", ""), outcome)
        if any(answer.status == 401 for answer in answers.values()):
            # Those parts come back as RetryLater, and the next try carries a new token.
            self._authorize().get(refused=str(reply.request.headers["authorization"]).split()[-1])
        return answers

    def _signed(
        self,
        method: str,
        url: str,
        body: bytes | None,
        headers: Mapping[str, str],
        *,
        fresh: bool,
        meter: Meter | None = None,
    ) -> tuple[requests.Response, batch.Answer]:
        def send(token: str) -> tuple[requests.Response, batch.Answer]:
            # Google compresses only for a user agent that names gzip.
            own = {**headers, "authorization": f"Bearer {token}", "user-agent": "mailpane (gzip)"}
            reply = exchange(method, url, body=body, headers=own, fresh=fresh, stream=not fresh)
            content = read_content(reply, self._quota.downloads.count, meter)
            return reply, batch.Answer(reply.status_code, reply.headers.get("retry-after"), content)

        access = self._authorize()
        token = access.get()
        reply, answer = send(token)
        # A 401 means that nothing was done, so this one replay is safe even for a send.
        return send(access.get(refused=token)) if answer.status == 401 else (reply, answer)

    def _outcome(self, answer: batch.Answer | None) -> bytes | ProviderError:
        if answer is None:
            return RetryLater("Gmail's batch held no readable answer for this.", maybe_done=True)
        if 200 <= answer.status < 300:
            return answer.content
        return failure(*answer, self._quota.clock())

    def _weigh(self, name: str, errors: list[ProviderError]) -> list[ProviderError]:
        """Judge one round trip's failures in the light of those before it."""
        limits = [e for e in errors if isinstance(e, RetryLater) and e.rate_limited]
        self._limited_in_a_row = self._limited_in_a_row + 1 if limits else 0
        if limits:
            backoff = 2 ** min(self._limited_in_a_row - 1, 6) * random.uniform(1, 1.25)
            pause = max(backoff if e.seconds is None else e.seconds for e in limits)
            # A sending limit lasts hours, and is no reason to stop reading.
            self._quota.cool_down(min(pause, backoff if name == "drafts.send" else LONGEST_PAUSE))

        doubtful = [e for e in errors if isinstance(e, Rejected) and e.reason == PRECONDITION]
        self._preconditions[name] = self._preconditions[name] + 1 if doubtful else 0
        if self._preconditions[name] > PRECONDITION_TRIES:
            return errors
        return [RetryLater("Gmail is not ready for this.") if e in doubtful else e for e in errors]
