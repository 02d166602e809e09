"""Requests to addresses that strangers chose. They reach the public internet and nothing else."""

import http.client
import io
import re
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, cast
from urllib.parse import quote, urljoin, urlsplit

import idna

from index.errors import BadGateway, Forbidden, Invalid, Refusal, TooLarge

MAX_URL_CHARS = 8_192
MAX_REDIRECTS = 5
MAX_IMAGES = 200
MAX_IMAGE_BYTES = 5_000_000
MAX_TOTAL_IMAGE_BYTES = 25_000_000
_PARALLEL_IMAGES = 8

# Python's own `is_global` differs between patch releases, so the ranges are spelled out.
_NOT_PUBLIC = [
    ip_network(network)
    for network in """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24
    203.0.113.0/24 224.0.0.0/3 168.63.129.16/32 2001::/23 2001:db8::/32 3fff::/20""".split()
]
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_URL_SAFE = "%/:=&?~#+!$,;'@()*[]|"
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*\.?")
_ENDS_IN_NUMBER = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)\.?$")


class NotPublic(Forbidden):
    """The host is, or resolves to, an address that is not on the public internet."""


def is_public_address(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        carried = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if carried is not None:
            ip = carried
        elif ip not in _GLOBAL_UNICAST:
            return False
    return not any(ip in network for network in _NOT_PUBLIC)


def resolve(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


@dataclass(frozen=True)
class _Target:
    secure: bool
    host: str
    port: int
    path: str
    is_literal: bool


class SafeHttp:
    """An HTTP client that reaches only public addresses. Every failure is a `Refusal`.

    It sends no cookies or credentials, and uses no proxy.

    `resolver` takes a host name and gives its addresses; `is_public` checks one address;
    `connector` takes (address, port) and a timeout. `seconds` bounds a whole call.
    """

    def __init__(
        self,
        resolver: Callable[[str], Sequence[str]] = resolve,
        is_public: Callable[[str], bool] = is_public_address,
        *,
        connector: Callable[[tuple[str, int], float], socket.socket] = socket.create_connection,
        tls: ssl.SSLContext | None = None,
        seconds: float = 10,
        posts_plain_http: bool = False,
    ) -> None:
        self._post_target = _target if posts_plain_http else _secure_target
        self._resolver = resolver
        self._is_public = is_public
        self._connector = connector
        self._tls = tls
        self._seconds = seconds

    def check(self, url: str) -> None:
        """Refuses what `post` would refuse, without connecting."""
        with _as_refusal():
            self._addresses(self._post_target(url), self._deadline())

    def get(self, url: str, max_bytes: int) -> tuple[str, bytes]:
        """The MIME type and content at an http or https address."""
        return self._get(url, max_bytes, self._deadline())

    def post(self, url: str, body: bytes, headers: Mapping[str, str]) -> int:
        """Posts once, over https, and gives the status. A redirect is not followed."""
        target = self._post_target(url)
        with self._request("POST", target, self._deadline(), headers, body) as answer:
            return answer.status

    def images(self, urls: Sequence[str]) -> dict[str, tuple[str, bytes]]:
        """The images that could be had within the limits. The others are left out."""
        deadline = self._deadline()
        found: dict[str, tuple[str, bytes]] = {}
        room = MAX_TOTAL_IMAGE_BYTES
        lock = threading.Lock()

        def fetch(url: str) -> None:
            nonlocal room
            with suppress(Refusal):
                mime_type, data = self._get(url, min(MAX_IMAGE_BYTES, room), deadline)
                with lock:
                    if len(data) <= room and _may_be_image(mime_type):
                        room -= len(data)
                        found[url] = mime_type, data

        with ThreadPoolExecutor(_PARALLEL_IMAGES, "images") as pool:
            list(pool.map(fetch, list(dict.fromkeys(urls))[:MAX_IMAGES]))
        return found

    def _deadline(self) -> float:
        return time.monotonic() + self._seconds

    def _get(self, url: str, max_bytes: int, deadline: float) -> tuple[str, bytes]:
        for _ in range(MAX_REDIRECTS + 1):
            with self._request("GET", _target(url), deadline, {"Accept": "image/*,*/*"}) as answer:
                location = answer.getheader("Location")
                if location and answer.status in (301, 302, 303, 307, 308):
                    url = urljoin(url, quote(location, _URL_SAFE, encoding="latin-1"))
                    continue
                if answer.status != 200:
                    raise BadGateway(f"The site answered with status {answer.status}.")
                mime_type = answer.getheader("Content-Type") or "application/octet-stream"
                return mime_type.partition(";")[0].strip().lower(), _content(answer, max_bytes)
        raise BadGateway(f"The site redirected more than {MAX_REDIRECTS} times.")

    @contextmanager
    def _request(
        self,
        method: str,
        target: _Target,
        deadline: float,
        headers: Mapping[str, str],
        body: bytes | None = None,
    ) -> Iterator[http.client.HTTPResponse]:
        with _as_refusal(), self._connect(target, deadline) as connected:
            connection = http.client.HTTPConnection(target.host, target.port)
            connection.default_port = 443 if target.secure else 80
            connection.auto_open = 0
            connection.sock = cast(socket.socket, _TimedSocket(connected, deadline))
            sent = {"User-Agent": "Mailpane", "Connection": "close", **headers}
            connection.request(method, target.path, body, sent)
            with connection.getresponse() as answer:
                yield answer

    def _connect(self, target: _Target, deadline: float) -> socket.socket:
        """Connects to an address that was checked, so a second DNS answer changes nothing."""
        *others, last = self._addresses(target, deadline)[:4]
        for address in others:
            with suppress(OSError):
                connected = self._connector((address, target.port), _left(deadline) / 3)
                break
        else:
            connected = self._connector((last, target.port), _left(deadline))
        if not target.secure:
            return connected
        with connected:
            connected.settimeout(_left(deadline))
            tls = self._tls or _default_tls()
            return tls.wrap_socket(connected, server_hostname=target.host.rstrip("."))

    def _addresses(self, target: _Target, deadline: float) -> Sequence[str]:
        addresses = [target.host] if target.is_literal else self._look_up(target.host, deadline)
        if not addresses:
            raise socket.gaierror
        if not all(map(self._is_public, addresses)):
            raise NotPublic(f"{target.host} is not a public address, so it was not contacted.")
        return addresses

    def _look_up(self, host: str, deadline: float) -> Sequence[str]:
        # The system's resolver takes no timeout, so it is waited for from outside.
        left = _left(deadline)
        answer: Future[Sequence[str]] = Future()

        def ask() -> None:
            try:
                answer.set_result(self._resolver(host))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=ask, name="dns", daemon=True).start()
        return answer.result(left)


def any_web() -> SafeHttp:
    """A client without the address guard, for an operator who allows private webhooks."""
    return SafeHttp(is_public=lambda _address: True, posts_plain_http=True)


class _TimedSocket(io.RawIOBase):
    """A socket for http.client with one deadline for all reads, which a slow drip cannot renew."""

    def __init__(self, connected: socket.socket, deadline: float) -> None:
        self._socket = connected
        self._deadline = deadline

    def sendall(self, data: bytes) -> None:
        self._socket.settimeout(_left(self._deadline))
        self._socket.sendall(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        # A second object, as http.client closes the first before the body is read.
        return io.BufferedReader(_TimedSocket(self._socket, self._deadline))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._socket.settimeout(_left(self._deadline))
        return self._socket.recv_into(buffer)


def _target(url: str) -> _Target:
    if len(url) > MAX_URL_CHARS:
        raise Invalid(f"The address is longer than {MAX_URL_CHARS:,} characters.")
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https"):
            raise Invalid("The address must start with http:// or https://.")
        if "@" in parts.netloc:
            raise Invalid("The address must not hold a user name or password.")
        host, is_literal = _host(parts.hostname or "")
        path = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), _URL_SAFE)
        secure = parts.scheme == "https"
        return _Target(secure, host, parts.port or (443 if secure else 80), path, is_literal)
    except (ValueError, OSError):
        raise Invalid("The address has no valid host name or port.") from None


def _secure_target(url: str) -> _Target:
    target = _target(url)
    if not target.secure:
        raise Invalid("The address must start with https://.")
    return target


def _host(host: str) -> tuple[str, bool]:
    if ":" in host and "%" not in host:
        return str(IPv6Address(host)), True
    if not host.isascii():
        host = idna.encode(host, uts46=True).decode()
    if not _HOST_NAME.fullmatch(host):
        raise ValueError(host)
    if _ENDS_IN_NUMBER.search(host):
        # Also 0x7f.1, 017700000001 and the other spellings of an IPv4 address.
        return socket.inet_ntoa(socket.inet_aton(host.rstrip("."))), True
    return host, False


def _content(answer: http.client.HTTPResponse, max_bytes: int) -> bytes:
    too_large = TooLarge(f"The file at that address is larger than {max_bytes:,} bytes.")
    if (answer.length or 0) > max_bytes:
        raise too_large
    data = bytearray()
    # read1 is bounded even when a chunk announces a negative size; read is not.
    while len(data) <= max_bytes and (piece := answer.read1(65_536)):
        data += piece
    if len(data) > max_bytes:
        raise too_large
    if answer.length:
        raise http.client.IncompleteRead(b"")
    encoding = (answer.getheader("Content-Encoding") or "identity").lower()
    if encoding in ("gzip", "deflate"):
        # Never asked for, but some image hosts store their files so.
        data = bytearray(zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(data, max_bytes + 1))
        if len(data) > max_bytes:
            raise too_large
    elif encoding != "identity":
        raise BadGateway("The site sent its answer in an encoding that was not asked for.")
    return bytes(data)


def _may_be_image(mime_type: str) -> bool:
    return mime_type.startswith("image/") or mime_type.endswith("/octet-stream")


def _left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


@cache
def _default_tls() -> ssl.SSLContext:
    return ssl.create_default_context()


@contextmanager
def _as_refusal() -> Iterator[None]:
    # The error's own text is left out: it can repeat what the site sent.
    try:
        yield
    except TimeoutError:
        raise BadGateway("The site took too long to answer.") from None
    except socket.gaierror:
        raise BadGateway("The site's name was not found.") from None
    except ssl.SSLCertVerificationError:
        raise BadGateway("The site's certificate is not valid for its name.") from None
    except (OSError, ValueError, http.client.HTTPException, zlib.error):
        raise BadGateway("The site could not be reached, or its answer was malformed.") from None
