"""HTTP that sends each request once.

Google's client defaults to httplib2, which repeats even a POST when the connection closes before
the reply, and which hands threads each other's answers. This goes through requests instead.
"""

import threading
import time
from collections.abc import Callable, Mapping
from http.cookiejar import DefaultCookiePolicy
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import MaxRetryError, SSLError

from ingest.provider import RetryLater

CONNECT_SECONDS = 10.0
READ_SECONDS = 60.0
IDLE_SECONDS = 60.0
"""Routers forget a quiet connection without closing it, so an older one is not used again."""

Meter = Callable[[int], None]
"""Told how large an answer has grown. It may wait, or raise to cut the answer off."""

_thread = threading.local()


def exchange(
    method: str,
    url: str,
    *,
    body: bytes | Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    fresh: bool = False,
    stream: bool = False,
    timeout: float | None = None,
) -> requests.Response:
    """Return the answer, whatever its status, or raise `RetryLater`.

    `fresh` opens a connection for this request alone. A kept one may be closed just as the request
    goes out, which looks the same as a lost answer and would put a write in doubt.
    """
    session = _new_session() if fresh else _kept_session()
    try:
        return session.request(
            method,
            url,
            data=body,
            headers=headers,
            timeout=(CONNECT_SECONDS, timeout or READ_SECONDS),
            allow_redirects=False,
            stream=stream,
            auth=lambda request: request,  # Or ~/.netrc would replace the bearer token.
        )
    except requests.RequestException as error:
        # Not chained: the cause's text holds the URL, and with it a search query.
        kind = type(error).__name__
        if _never_left(error):
            raise RetryLater(f"Google could not be reached ({kind}).") from None
        raise RetryLater(f"Google's answer did not arrive ({kind}).", maybe_done=True) from None
    finally:
        if fresh:
            session.close()


def read_content(
    reply: requests.Response, count: Callable[[int], None], meter: Meter | None
) -> bytes:
    """The body of an answer. `count` is told the size of each piece that arrives."""
    pieces, size = [], 0
    try:
        with reply:
            if meter:
                meter(int(reply.headers.get("content-length") or 0))
            for piece in reply.iter_content(1 << 18):
                count(len(piece))
                pieces.append(piece)
                if meter:
                    meter(size := size + len(piece))
    except requests.RequestException as error:
        kind = type(error).__name__
        raise RetryLater(f"Google's answer did not arrive ({kind}).", maybe_done=True) from None
    return b"".join(pieces)


def _never_left(error: requests.RequestException) -> bool:
    # urllib3 wraps failures to connect in MaxRetryError, and TLS failures at any stage too.
    cause = error.args[0] if error.args else None
    if not isinstance(cause, MaxRetryError):
        return False
    if isinstance(cause.reason, SSLError):
        return "CERTIFICATE_VERIFY_FAILED" in str(cause.reason)
    return not isinstance(error, requests.exceptions.ProxyError)


class _Session(requests.Session):
    """Reads the proxy and certificate settings once for each host. It costs more than a request."""

    def __init__(self) -> None:
        super().__init__()
        self._by_host: dict[tuple[str, str], Any] = {}

    def merge_environment_settings(self, url: Any, proxies: Any, stream: Any, *tls: Any) -> Any:
        host = urlsplit(url)[:2]
        if host not in self._by_host:
            self._by_host[host] = super().merge_environment_settings(url, proxies, stream, *tls)
        return self._by_host[host] | {"stream": stream}


def _new_session() -> requests.Session:
    session = _Session()
    # A thread serves many users, so nothing may carry over from one answer to the next request.
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
    return session


def _kept_session() -> requests.Session:
    now = time.monotonic()
    if not hasattr(_thread, "session"):
        _thread.session = _new_session()
    elif now - _thread.used_at > IDLE_SECONDS:
        _thread.session.close()
    _thread.used_at = now
    session: requests.Session = _thread.session
    return session
