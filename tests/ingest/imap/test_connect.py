import re
import socket
import threading
from contextlib import suppress

import pytest
from msgspec.structs import replace

from index.errors import Invalid, TryLater
from mailpane.simulator.certificate import Certificate
from tests.imap_servers import PASSWORD, NoWeb
from tests.ingest.imap.test_sending import browser
from tests.mailpane.commands.shell import Shell
from tests.pane import mail
from workers.accounts.imap_connect import MOST_ATTEMPTS, ImapConnector, Typed
from workers.accounts.imap_discovery import ISPDB, Discovery, server_typed

CONFIG = """<clientConfig><emailProvider>
<incomingServer type="imap"><hostname>bare.example.net</hostname><port>143</port>
  <socketType>plain</socketType></incomingServer>
<incomingServer type="imap"><hostname>in.%EMAILDOMAIN%</hostname><port>993</port>
  <socketType>SSL</socketType><username>%EMAILLOCALPART%</username></incomingServer>
<outgoingServer type="smtp"><hostname>out.example.net</hostname><port>587</port>
  <socketType>STARTTLS</socketType><username>%EMAILADDRESS%</username></outgoingServer>
</emailProvider></clientConfig>"""


def connect(pane, typed, password=PASSWORD, by_operator=True):
    user_id = pane.node.stores.users.ensure("me")
    return pane.service(ImapConnector).connect(user_id, typed, password, by_operator=by_operator)


def test_servers_are_found_by_preset_autoconfiguration_srv_or_mx(pane):
    discovery, connector = pane.service(Discovery), pane.service(ImapConnector)
    own = "https://autoconfig.own.example/mail/config-v1.1.xml"
    discovery.web = NoWeb(
        {own: CONFIG, ISPDB + "listed.example": CONFIG, ISPDB + "bad.example": "<"}
    )
    records = {
        ("_imaps._tcp.srv.example", "SRV"): ["10 0 993 b.example.", "2 0 993 a.example."],
        ("_submissions._tcp.srv.example", "SRV"): ["0 0 0 ."],
        ("_submission._tcp.srv.example", "SRV"): ["0 1 587 s.example."],
        ("custom.example", "MX"): ["20 other.example.", "5 in1-smtp.messagingengine.com."],
        ("workspace.example", "MX"): ["1 aspmx.l.google.com."],
        ("corp.example", "MX"): ["0 corp-example.mail.protection.outlook.com."],
    }
    discovery.look_up = lambda *question: records.get(question, [])

    def found(address):
        typed = connector.plan("me", Typed(address)).typed
        return typed.imap_server, typed.smtp_server, typed.login

    assert found(" Jo <Jo@iCloud.com>") == ("imap.mail.me.com:993", "smtp.mail.me.com:587", "jo")
    assert discovery.web.asked == []
    assert found("jo@own.example") == ("in.own.example:993", "out.example.net:587", "jo")
    assert found("jo@listed.example")[0] == "in.listed.example:993"
    assert found("jo@srv.example") == ("a.example:993", "s.example:587", "jo@srv.example")
    assert found("jo@custom.example")[:2] == ("imap.fastmail.com:993", "smtp.fastmail.com:465")
    assert found("jo@bad.example")[:2] == ("", "")
    assert not any("jo" in url for url in discovery.web.asked)
    refused = [
        (Typed("jo@gmail.com"), "Connect it through Google"),
        (Typed("jo@workspace.example"), "Connect it through Google"),
        (Typed("jo@own.example", "IMAP.gmail.com.", "out.example"), "Connect it through Google"),
        (Typed("jo@hotmail.com"), "Microsoft"),
        (Typed("jo@corp.example"), "Microsoft"),
        (Typed("jo"), "not an email address"),
    ]
    for typed, why in refused:
        with pytest.raises(Invalid, match=why):
            connector.plan("me", typed)


def test_a_server_is_read_as_people_type_it():
    typed = [" Mail.Example.com ", "imaps://bücher.example:143/", "[::1]:1993", "10.0.0.2"]
    shown = ["mail.example.com:993", "xn--bcher-kva.example:143", "[::1]:1993", "10.0.0.2:993"]
    assert [str(server_typed(one, 993)) for one in typed] == shown
    for wrong in ("a b", "host:0", "host:99999", "me@host", "host:port", "a..b", "[1.2]"):
        with pytest.raises(Invalid, match="is not a server"):
            server_typed(wrong, 993)


def test_each_failure_names_its_cause_and_connects_nothing(pane, account, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as bare:
        heard = []

        def serve_without_tls():
            for _ in range(2):  # Once for TLS from the start, once for STARTTLS.
                with bare.accept()[0] as client, suppress(ConnectionError):
                    client.sendall(b"* OK Ready\r\n")
                    while data := client.recv(4096):
                        heard.append(data)
                        if data.endswith(b"CAPABILITY\r\n"):
                            client.sendall(
                                b"* CAPABILITY IMAP4rev1\r\n%b OK .\r\n" % data.split()[0]
                            )

        threading.Thread(target=serve_without_tls, daemon=True).start()
        typed, port = account.typed, account.server.port
        failures = [
            (replace(typed, imap_server=f"127.0.0.1:{bare.getsockname()[1]}"), "offers no TLS"),
            (replace(typed, imap_server=f"localhost:{port}"), "certificate of localhost"),
            (replace(typed, smtp_server=f"localhost:{account.smtp.port}"), "certificate of local"),
            (replace(typed, imap_server="unknown.example"), "No server named unknown.example"),
            (replace(typed, smtp_login="other"), f"{account.smtp.port} did not accept the login"),
            (replace(typed, smtp_server=typed.imap_server), "Nothing was connected"),
            (replace(typed, login="a\r\nb"), "login name must be one line"),
        ]
        for wrong, why in failures:
            with pytest.raises(Invalid, match=why):
                connect(pane, wrong)
        assert PASSWORD.encode() not in b"".join(heard)
    with pytest.raises(Invalid, match=f"{port} did not accept .* app password"):
        connect(pane, typed, "wrong")
    pane.restart(ca_file=Certificate(tmp_path).path)
    with pytest.raises(Invalid, match="MAILPANE_CA_FILE"):
        connect(pane, typed)
    assert pane.node.stores.inboxes.all() == []


def test_starttls_and_any_password_work_and_only_the_right_key_reads_it(pane, account):
    password = 'pä"ss\\ wörd'
    account.server.set_password("jo@example.com", password)
    typed = replace(
        account.typed,
        address="jo@example.org",
        login="jo@example.com",
        imap_server=f"127.0.0.1:{account.server.starttls_port}",
        name="Jo March",
        aliases=["Sales@example.org"],
    )
    mine = connect(pane, typed, password).inbox
    pane.settle()
    draft = pane.call(
        "gmail_compose",
        to="a@example.org",
        subject="Hi",
        body="Hi",
    )
    pane.call("gmail_send", draft_id=draft["draft_id"])

    assert pane.mailbox(mine).index.is_own_address("sales@example.org")
    assert b"From: Jo March <jo@example.org>" in account.smtp.delivered[0].raw
    connect(pane, replace(typed, aliases=[]), password)
    pane.settle()
    assert not pane.mailbox(mine).index.is_own_address("sales@example.org")
    stored = b"".join(file.read_bytes() for file in pane.home.rglob("*") if file.is_file())
    assert "wörd".encode() not in stored
    pane.restart(secret_key="another key that is long enough")
    pane.settle()
    assert pane.call("list_inboxes")["inboxes"][0]["state"] == "needs_reconnect"
    assert pane.call("search_mailbox", query="in:sent")["rows"]


def test_the_web_page_reaches_private_servers_only_while_that_is_allowed(pane, account):
    account.deliver(mail("Hello"))
    servers = {"imap_server": account.typed.imap_server, "smtp_server": account.typed.smtp_server}
    form = {"address": account.address, "password": PASSWORD, **servers}
    submit = browser(pane)
    assert "Not every server" in submit("/settings/imap", address=account.address).text
    refused = submit("/settings/imap/connect", **form)
    assert "not on the public internet" in refused.text and PASSWORD not in refused.text
    assert account.commands == []

    pane.restart(imap_allow_private=True)
    assert account.address in browser(pane)("/settings/imap/connect", **form).text
    pane.settle()
    [inbox] = pane.call("list_inboxes")["inboxes"]
    assert (inbox["source"], inbox["messages"]) == ("imap", 1)
    link = pane.call("gmail_connect", inbox=inbox["inboxId"])["auth_url"]
    assert servers["smtp_server"] in pane.http.get(link).text

    pane.restart(imap_allow_private=False)
    pane.settle()
    assert "not on the public internet" in pane.mailbox(account).history.error
    for _ in range(MOST_ATTEMPTS):
        with pytest.raises(Invalid):
            connect(pane, account.typed, by_operator=False)
    with pytest.raises(TryLater):
        connect(pane, account.typed, by_operator=False)


def test_the_command_shows_the_servers_and_reads_the_password(account, servers, tmp_path):
    account.deliver(mail("Hello"))
    typed = account.typed
    named = ["--imap-server", typed.imap_server, "--smtp-server", typed.smtp_server]
    with Shell(tmp_path) as shell:
        shell.env["MAILPANE_CA_FILE"] = str(servers.certificate.path)
        assert "--password-stdin" in shell.fail("connect", "--imap", typed.address, *named)
        process = shell.start("connect", "--imap", typed.address, *named, "--password-stdin")

        assert process.communicate(PASSWORD + "\n")[0] == f"Linked {typed.address}.\n"
        assert re.match(f"The password goes to {typed.imap_server} ", process.log.read_text())
        assert [row["subject"] for row in shell.call("show_inbox")["rows"]] == ["Hello"]
