import json
from datetime import UTC

from mailpane.terminal import print_json, print_page

STEERING = "[bold]a[/nothing] :smile: \x1b[2J\x9b\u202e\r\nb"


def test_mail_stays_text_in_a_table(capsys):
    row = {
        "from": {"name": "[red]Eve", "address": "eve@example.com"},
        "fromMe": False,
        "subject": STEERING,
        "date": "2026-03-01T10:00:00Z",
        "unread": True,
        "starred": False,
        "vip": False,
        "hasAttachments": True,
    }
    page = {"rows": [row], "total": 9, "nextOffset": 1, "counts": {"all": 9}}
    print_page(page | {"warnings": [STEERING]}, UTC)
    out, err = capsys.readouterr()
    assert "*@ 2026-03-01 10:00 [red]Eve [bold]a[/nothing] :smile: [2J b" in " ".join(out.split())
    assert "--offset 1" in out
    assert all(line.isprintable() for line in (out + err).split("\n"))


def test_json_keeps_its_value_and_holds_no_control_character(capsys):
    print_json({"subject": STEERING + "語"})
    out = capsys.readouterr().out
    assert json.loads(out) == {"subject": STEERING + "語"}
    assert all(line.isprintable() for line in out.split("\n"))
