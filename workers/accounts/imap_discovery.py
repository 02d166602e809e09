"""Finding an address's servers: presets, the domain's own word, Thunderbird's list, then SRV."""

import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from xml.etree import ElementTree

import idna

from index.errors import Invalid, Refusal
from ingest.imap.account import Server
from ingest.imap.presets import Preset, preset_for, refuse_unsupported
from workers.safe_http import SafeHttp

ISPDB = "https://autoconfig.thunderbird.net/v1.1/"
MOST_CONFIG_BYTES = 100_000
DNS_SECONDS = 4
STARTTLS_PORTS = (25, 143, 587)

_SERVER = re.compile(r"(?:[a-z+]+://)?(?:\[([0-9a-f:.]+)\]|([^\s:/@]+))(?::(\d{1,5}))?/?")
_HOST = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")

Lookup = Callable[[str, str], list[str]]
"""The DNS records of a name and a type, as text."""


class Found(NamedTuple):
    imap: Server | None = None
    smtp: Server | None = None
    login: str = ""
    smtp_login: str = ""
    """Empty for the whole address."""
    advice: str = ""


def look_up(name: str, kind: str) -> list[str]:
    from dns import exception, resolver

    try:
        return [one.to_text() for one in resolver.resolve(f"{name}.", kind, lifetime=DNS_SECONDS)]
    except exception.DNSException:
        return []


def server_typed(typed: str, usual_port: int) -> Server:
    """From HOST or HOST:PORT."""
    if parts := _SERVER.fullmatch(typed.strip().lower()):
        port = int(parts[3] or usual_port)
        with suppress(ValueError):
            host = str(ip_address(parts[1])) if parts[1] else _ascii(parts[2].rstrip("."))
            if 0 < port < 65536:
                return Server(host, port, port in STARTTLS_PORTS)
    raise Invalid(f"{typed[:100]!r} is not a server. Write it like mail.example.com:{usual_port}.")


class Discovery:
    """Only the address's domain is sent to anyone. What it finds is shown before it is used."""

    def __init__(self, web: SafeHttp) -> None:
        self.web = web
        self.look_up: Lookup = look_up

    def find(self, address: str) -> Found:
        local, _, domain = address.rpartition("@")
        if preset := preset_for(domain):
            return _of_preset(preset, local)
        own = (f"autoconfig.{domain}/mail", f"{domain}/.well-known/autoconfig/mail")
        for place in own:
            if found := self._config(f"https://{place}/config-v1.1.xml", address):
                return found
        if found := self._config(ISPDB + domain, address):
            return found
        if (found := self._services(domain)).imap and found.smtp:
            return found
        # Last, since the mail exchanger can be a filter in front of the real server.
        for _, host in sorted(self._records(domain, "MX", 2))[:1]:
            refuse_unsupported(host)
            if preset := preset_for(host):
                return _of_preset(preset, "")
            return self._config(ISPDB + ".".join(host.split(".")[-2:]), address) or found
        return found

    def _config(self, url: str, address: str) -> Found | None:
        with suppress(Refusal, ElementTree.ParseError, ValueError, LookupError):
            xml = self.web.get(url, MOST_CONFIG_BYTES)[1].decode("utf-8-sig", "replace")
            if "<!DOCTYPE" not in xml:  # It could define entities that expand without end.
                root = ElementTree.fromstring(xml)
                imap, login = _configured(root, "incomingServer[@type='imap']", address)
                smtp, smtp_login = _configured(root, "outgoingServer[@type='smtp']", address)
                return Found(imap, smtp, login, smtp_login) if imap else None
        return None

    def _services(self, domain: str) -> Found:
        """RFC 6186, and RFC 8314 for submission over TLS."""

        def first(name: str) -> Server | None:
            for service, starttls in ((f"{name}s", False), (name, True)):
                for _, _, port, host in sorted(
                    self._records(f"_{service}._tcp.{domain}", "SRV", 4)
                ):
                    with suppress(Invalid):  # A host of "." says that there is no such service.
                        server = server_typed(f"{host}:{int(port)}", 0)
                        return Server(server.host, server.port, starttls)
            return None

        return Found(first("imap"), first("submission"))

    def _records(self, name: str, kind: str, fields: int) -> list[tuple[str, ...]]:
        """With numbers padded, so that they sort by priority."""
        split = (record.lower().rstrip(".").split() for record in self.look_up(name, kind))
        return [(*(n.zfill(5) for n in one[:-1]), one[-1]) for one in split if len(one) == fields]


def _of_preset(preset: Preset, local: str) -> Found:
    login = local if preset.imap_login_is_local_part else ""
    return Found(preset.imap, preset.smtp, login, advice=preset.advice)


def _configured(root: ElementTree.Element, path: str, address: str) -> tuple[Server | None, str]:
    """The first such server that has TLS, and its login name."""
    local, _, domain = address.rpartition("@")

    def text(entry: ElementTree.Element, name: str) -> str:
        value = (entry.findtext(name) or "").strip().replace("%EMAILADDRESS%", address)
        return value.replace("%EMAILLOCALPART%", local).replace("%EMAILDOMAIN%", domain)

    for entry in root.iterfind(f"emailProvider/{path}"):
        if (security := text(entry, "socketType").upper()) in ("SSL", "STARTTLS"):
            server = server_typed(f"{text(entry, 'hostname')}:{text(entry, 'port')}", 0)
            login = text(entry, "username")
            is_usable = login.isprintable() and "%" not in login
            return Server(server.host, server.port, security != "SSL"), login * is_usable
    return None, ""


def _ascii(host: str) -> str:
    host = host if host.isascii() else idna.encode(host, uts46=True).decode()
    if len(host) > 253 or not _HOST.fullmatch(host):
        raise ValueError(host)
    return host
