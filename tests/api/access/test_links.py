"""The one-time links that commands print."""

import re
import sys

from tests.mailpane.commands.shell import Shell, fetch, until

LINK = re.compile(r"http://\S+/sign-in/link\?token=\S+")


def account_behind(link):
    page = fetch("GET", f"{link}&next=/settings")
    return re.search(r'class="who">(.*?)<', page.text)[1], 'href="/ops"' in page.text


def test_serve_and_open_print_links_that_sign_in_without_loading_the_mcp_sdk(tmp_path):
    with Shell(tmp_path, [sys.executable, "-X", "importtime", "-m", "mailpane"]) as shell:
        server = shell.serve()
        link = until(lambda: LINK.search(server.log.read_text()))[0]
        assert account_behind(link) == ("me", True)
        assert fetch("GET", link).status_code == 400
        shell.run("user", "add", "ada")
        printed = shell.run("open", "--user", "Ada", "--no-browser")
        assert account_behind(printed.strip()) == ("ada", False)
        assert printed.partition("=")[2].strip() not in server.log.read_text()

        assert fetch("POST", f"{server.url}/mcp").status_code == 401
        loaded = re.findall(r"\| +([\w.]+)$", server.log.read_text(), re.M)
        assert "fastapi" in loaded and "mcp" not in loaded


def test_a_server_behind_a_proxy_keeps_the_admins_link_out_of_its_log(tmp_path):
    with Shell(tmp_path) as shell:
        shell.env["MAILPANE_PUBLIC_URL"] = "https://mail.example.com"
        server = shell.serve()
        assert "token=" in shell.run("open", "--no-browser")
        assert "token=" not in server.log.read_text()


def test_open_says_so_when_there_is_no_server(tmp_path):
    with Shell(tmp_path) as shell:
        assert "mailpane serve" in shell.fail("open", "--no-browser")
