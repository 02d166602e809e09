"""The sample inputs beside the public data, each through an import and the tools."""

import pytest

from index.errors import Invalid
from tests.data import public_data
from workers.imports.importer import Importer

READ = {
    "html-strike-sup": [
        "[struck out: Tuesday] Thursday",
        "[struck out: 480] 420",
        "$19^99",
        "10^3",
    ],
    "outlook-invite-inline": ["14:00", "Room Kestrel"],
    "invite-custom-zone": ["14:00 (Customized Time Zone, UTC-04:00)"],
    "smime-opaque-signed": ["9 June", "gates.txt", "Gate code list"],
    "smime-encrypted": ["is encrypted"],
    "winmail": ["quote.txt", "Total due: 480 EUR"],
    "docx-xlsx": ["The fee is 480", "Fee | 480"],
    "uuencode-inline": ["'text': 'Nightly stock report.'", "stock.csv", "bolts,40"],
    "bcc-reply-to-not-shown": ["secret2@client.example", "desk@firm.example"],
    "subject-tag-characters": ["'subject': 'Lunch'"],
    "hidden-white-text": ["'text': 'Seen.'"],
    "filename-split-encoded-word": ["'Prüfung März.pdf'"],
    "gb2312-read-as-utf8": ["谢伟", "通知", "谢谢"],
    "charset-cp932": ["見積書"],
    "charset-cp936": ["报价单"],
    "charset-iso-2022-kr": ["회의는 내일입니다"],
    "raw-header-multipart": ["Договор аренды", "Договор.pdf"],
    "csv-shift-jis": ["品名,数量", "Zoë;Köln", "Zoë\\tKöln"],
}


@pytest.fixture
def load(pane):
    def run(*names):
        paths = [public_data(f"../cases/{name}") for name in names]
        user_id = pane.node.stores.users.ensure("me")
        return pane.service(Importer).run(user_id, paths, addresses=["me@firm.example"])

    return run


@pytest.mark.parametrize("name", READ)
def test_it_reads_as_it_was_meant(pane, load, name):
    load(f"{name}.eml")
    [row] = pane.call("list_messages")["rows"]
    message = pane.call("get_message", messageId=row["messageId"])
    files = [
        pane.call("get_attachment", messageId=row["messageId"], partId=file["partId"])["text"]
        for file in message["attachments"]
    ]
    assert [wanted for wanted in READ[name] if wanted not in str([message, files])] == []


@pytest.mark.parametrize(
    ("name", "word"),
    [("outlook-invite-inline", "kestrel"), ("winmail", "480"), ("docx-xlsx", "fee")],
)
def test_it_is_found(pane, load, name, word):
    load(f"{name}.eml")
    assert pane.call("search_mailbox", query=word)["total"] == 1


@pytest.mark.parametrize(
    ("names", "inbox", "labels"),
    [
        ("takeout-norwegian.mbox", ["in-unread"], []),
        ("takeout-001.zip takeout-002.zip", ["p2"], []),
        ("maildir-gmail-folders.tgz", ["in"], ["Büro"]),
        ("thunderbird-folders.tgz", ["live"], ["Archives/2025", "Clients/Acme"]),
        ("apple-emlx.tgz", ["emlx"], []),
    ],
)
def test_an_archive_has_its_inbox_and_its_labels(pane, load, names, inbox, labels):
    load(*names.split())
    own = [one["name"] for one in pane.call("list_labels")["labels"] if one["type"] == "user"]
    assert (pane.subjects(filter="all"), sorted(own)) == (inbox, labels)


def test_wrong_dates_give_way_to_received(pane, load):
    load("wrong-dates.mbox")
    assert {row["date"] for row in pane.call("list_messages")["rows"]} == {"2026-03-03T09:15:00Z"}


def test_an_outlook_file_is_refused_as_one(load):
    with pytest.raises(Invalid, match="Outlook"):
        load("outlook-header-only.msg")
