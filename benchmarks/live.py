"""Beside a client that asks Gmail for every answer, with 50 ms to a round trip."""

import json
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import httplib2
from google.oauth2.credentials import Credentials
from google_auth_httplib2 import AuthorizedHttp
from googleapiclient.discovery import build_from_document
from googleapiclient.discovery_cache import get_static_doc

from benchmarks import corpus
from benchmarks.report import Report, ms
from benchmarks.service import synced
from mailpane.simulator import Simulator

ROUND_TRIP = 0.05
ROUNDS = 15


class Live:
    """It only fetches. A real client would go on to parse and score."""

    def __init__(self, gmail: Simulator) -> None:
        document = json.loads(get_static_doc("gmail", "v1"))
        document["rootUrl"] = document["mtlsRootUrl"] = f"{gmail.url}/"
        credentials = Credentials(
            None,
            refresh_token=gmail.grant(corpus.ME),
            token_uri=f"{gmail.url}/token",
            client_id=gmail.client_id,
            client_secret=gmail.client_secret,
        )
        http = AuthorizedHttp(credentials, httplib2.Http(proxy_info=None))
        self._api = build_from_document(document, http=http)
        users = self._api.users()
        self._threads, self._messages = users.threads(), users.messages()
        self._labels, self._drafts = users.labels(), users.drafts()

    def top_ten(self) -> None:
        self._labels.list(userId="me").execute()
        found = self._threads.list(userId="me", labelIds="INBOX", maxResults=30).execute()
        self._drafts.list(userId="me").execute()
        self._get_each(self._threads, found["threads"])

    def page(self) -> None:
        found = self._messages.list(userId="me", labelIds="INBOX", maxResults=25).execute()
        self._get_each(self._messages, found["messages"])

    def _get_each(self, resource: Any, refs: list[dict[str, str]]) -> None:
        batch = self._api.new_batch_http_request()
        for ref in refs:
            batch.add(resource.get(userId="me", id=ref["id"], format="metadata"))
        batch.execute()


def _timed(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> int:
    report = Report()
    with synced(20_000) as (service, client, box, _):
        service.gmail.latency, live = ROUND_TRIP, Live(service.gmail)
        for name, theirs, tool, target in (
            ("top ten", live.top_ten, "gmail_curate_inbox", 30),
            ("a page of 25", live.page, "gmail_list_inbox", 15),
        ):
            before = box.units
            slow = median(_timed(theirs) for _ in range(ROUNDS))
            spent, before = (box.units - before) // ROUNDS, box.units
            fast = client.median(tool)
            beside = f"{ms(fast)} against {ms(slow)} and {spent:,} units"
            report.at_least(f"{name}, times faster", slow / fast, target, "x", beside)
            report.at_most(f"{name}, quota of 200 reads", box.units - before, 0, "units")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
