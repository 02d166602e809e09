"""Every client here has a connector that reaches the test's own server and nothing else."""

import datetime
import gzip
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from index.errors import BadGateway, Invalid, TooLarge
from workers import safe_http
from workers.safe_http import NotPublic, SafeHttp, is_public_address

OUTSIDE = "203.0.113.7"
"""Reserved for documentation. These tests count it as public."""
NAMES = {
    "site.test": [OUTSIDE],
    "other.test": [OUTSIDE],
    "xn--bcher-kva.test": [OUTSIDE],
    "inside.test": ["127.0.0.1"],
    "mixed.test": [OUTSIDE, "::1"],
}


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        page, _, argument = self.path[1:].partition("?")
        with suppress(OSError):
            getattr(self, page)(unquote(argument))

    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def image(self, size):
        self.answer(200, bytes(int(size or 3)), Content_Type="Image/PNG; x=y")

    def page(self, _):
        self.answer(200, b"<p>", Content_Type="text/html")

    def missing(self, _):
        self.answer(404)

    def go(self, place):
        self.answer(302, Location=place or "/go", Set_Cookie="a=b")

    def packed(self, size):
        self.answer(200, gzip.compress(bytes(int(size))), Content_Encoding="gzip")

    def short(self, _):
        self.answer(200, b"abc", Content_Length="9")

    def negative(self, _):
        self.answer(200, b"-1\r\n" + bytes(500_000), Transfer_Encoding="chunked")

    def drip(self, where):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n" + (b"\r\n" if where == "body" else b"X: "))
        while not self.server.closing.wait(0.02):
            self.wfile.write(b"x")

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Pages)
        self.requests, self.bodies, self.dialled = [], [], []
        self.closing = threading.Event()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def connect(self, address, timeout):
        self.dialled.append(address)
        return socket.create_connection(self.server_address, timeout)

    def client(self, resolver=lambda host: NAMES.get(host, []), **options):
        def is_public(address):
            return address == OUTSIDE or is_public_address(address)

        return SafeHttp(resolver, is_public, connector=self.connect, **options)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def secure_site(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=site.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("site.test")]), False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "site.pem").write_bytes(certificate + secret)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "site.pem")
    with Site(serving) as site:
        site.trust = ssl.create_default_context(cadata=certificate.decode())
        yield site


def test_the_rule_tells_public_addresses_from_all_others():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.7.7 172.31.0.1 192.0.0.8 192.168.1.1
    198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.1.2.3 ::ffff:10.1.2.3 64:ff9b::10.1.2.3
    64:ff9b:1::1 2002:a01:203:: 2001::1 fc00::1 fe80::1 fec0::1 ff02::1""".split()
    public = "11.1.2.3 172.32.0.1 ::ffff:11.1.2.3 64:ff9b::11.1.2.3 2a00::1".split()
    assert [a for a in private + public if is_public_address(a)] == public


@pytest.mark.parametrize(
    "host",
    """inside.test mixed.test 127.0.0.1 127.1 0x7f.1 2130706433 017700000001 127.0.0.1. １２７.0.0.1
    [::1] [::ffff:127.0.0.1] [64:ff9b::7f00:1] [2002:7f00:1::]""".split(),
)
def test_a_private_host_is_never_dialled_however_it_is_spelled(site, host):
    with pytest.raises(NotPublic):
        site.client().get(f"http://{host}/image", 10)
    with pytest.raises(NotPublic):
        site.client().post(f"https://{host}/image", b"", {})
    assert site.dialled == []


@pytest.mark.parametrize(
    "url",
    [
        "ftp://site.test/",
        "site.test",
        "http://",
        "http://me:pw@site.test/",
        "http://site.test:99999/",
        "http://[::1",
        "http://site .test/",
        "http://1.2.3.4.5/",
        "http://site.test/" + "a" * 9000,
    ],
    ids=lambda url: url[:30],
)
def test_a_malformed_address_is_refused(site, url):
    with pytest.raises(Invalid):
        site.client().get(url, 10)
    assert site.dialled == []


def test_the_address_that_was_checked_is_the_one_dialled(site):
    answers = iter([[OUTSIDE], ["127.0.0.1"]])
    got = site.client(lambda host: next(answers)).get("http://Bücher.test/image", 10)
    assert got == ("image/png", bytes(3))
    assert site.dialled == [(OUTSIDE, 80)]
    assert site.requests[0][1]["Host"] == "xn--bcher-kva.test"


def test_each_redirect_is_checked_again(site):
    with pytest.raises(NotPublic):
        site.client().get("http://site.test/go?http://inside.test/image", 10)
    assert site.dialled == [(OUTSIDE, 80)]


def test_redirects_carry_no_cookie_and_no_proxy_is_used(site, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{site.server_port}")
    assert site.client().get("http://site.test/go?/image", 10)[1] == bytes(3)
    path, headers = site.requests[-1]
    assert path == "/image"
    assert set(headers) == {"Host", "Accept", "Accept-Encoding", "User-Agent", "Connection"}


@pytest.mark.parametrize(
    ("path", "refusal", "reason"),
    [
        ("go", BadGateway, "redirected"),
        ("go?http://[", BadGateway, "malformed"),
        ("go?http://nowhere.test/", BadGateway, "not found"),
        ("missing", BadGateway, "404"),
        ("short", BadGateway, "malformed"),
        ("image?100001", TooLarge, "larger"),
        ("packed?20000000", TooLarge, "larger"),
        ("negative", (TooLarge, BadGateway), "larger|malformed"),
    ],
)
def test_a_bad_answer_is_refused_with_its_reason(site, path, refusal, reason):
    with pytest.raises(refusal, match=reason):
        site.client().get(f"http://site.test/{path}", 100_000)


def test_a_small_compressed_answer_is_unpacked(site):
    assert site.client().get("http://site.test/packed?50", 50)[1] == bytes(50)


@pytest.mark.parametrize("where", ["headers", "body"])
def test_a_slow_drip_meets_the_deadline(site, where):
    with pytest.raises(BadGateway, match="too long"):
        site.client(seconds=0.2).get(f"http://site.test/drip?{where}", 100_000)


def test_a_resolver_that_hangs_meets_the_deadline(site):
    with pytest.raises(BadGateway, match="too long"):
        site.client(lambda host: site.closing.wait(), seconds=0.1).get("http://site.test/", 10)


def test_a_post_is_made_once_over_https_and_not_redirected(secure_site):
    client = secure_site.client(tls=secure_site.trust)
    assert client.post("https://site.test/go?/image", b"a=b", {"X-Kind": "one"}) == 302
    [(_, headers)] = secure_site.requests
    assert (headers["Host"], headers["X-Kind"], secure_site.bodies) == (
        "site.test",
        "one",
        [b"a=b"],
    )
    with pytest.raises(Invalid, match="https"):
        client.post("http://site.test/image", b"", {})


def test_the_certificate_must_be_trusted_and_match_the_name(secure_site):
    with pytest.raises(BadGateway, match="certificate"):
        secure_site.client(tls=secure_site.trust).get("https://other.test/image", 10)
    with pytest.raises(BadGateway, match="certificate"):
        secure_site.client().get("https://site.test/image", 10)
    assert secure_site.requests == []


def test_images_leave_out_whatever_fails(site):
    good = "http://site.test/image"
    bad = [f"http://site.test/{path}" for path in ("drip?body", "page", "missing", "image?6000000")]
    found = site.client(seconds=1.5).images([*bad, "http://inside.test/image", "x", good, good])
    assert found == {good: ("image/png", bytes(3))}


def test_images_are_bounded_in_number_and_total_size(site, monkeypatch):
    monkeypatch.setattr(safe_http, "MAX_IMAGES", 5)
    monkeypatch.setattr(safe_http, "MAX_TOTAL_IMAGE_BYTES", 350)
    found = site.client().images([f"http://site.test/image?{100 + n}" for n in range(20)])
    assert (len(found), len(site.requests)) == (3, 5)
