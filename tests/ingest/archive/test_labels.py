import pytest


def test_takeout_keeps_its_ids_thread_and_time(letter, mbox, load):
    result = load(mbox(letter("one", X_GM_THRID=1833215653612141879), takeout=True))
    [mail] = result.mail
    assert (mail.id, mail.thread_id) == ("1970e3ec963cbd38", "1970e3ec963cbd37")
    assert mail.received_ms // 1000 == 1748290685
    assert mail.labels == set()
    assert result.archive.has_gmail_ids


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("Inbox,Opened,Category Personal,IMAP_NotJunk", {"INBOX", "CATEGORY_PERSONAL"}),
        ('Archived,"Clients, old",Work/\n 2024', {"Clients, old", "Work/ 2024"}),
        ("Inbox,Opened,Papelera", {"INBOX", "Papelera"}),
        ("Papelera,No leídos", {"TRASH", "UNREAD"}),
        ('Posteingang,Kategorie: "Neuigkeiten"', {"INBOX", "CATEGORY_UPDATES"}),
        (
            "=?UTF-8?Q?Messages_archiv=C3=A9s,Non_lus,Cat=C3=A9gorie=C2=A0:_R=C3=A9seaux_?=\n"
            " =?UTF-8?Q?sociaux,=22a,_b=22?=",
            {"UNREAD", "CATEGORY_SOCIAL", "a, b"},
        ),
        ("受信トレイ,スター付き", {"INBOX", "STARRED"}),
        ("Drafts", {"DRAFT"}),
    ],
)
def test_takeout_labels_are_spelt_as_in_the_api(listed, expected, letter, mbox, load):
    result = load(mbox(letter("one", X_GM_THRID=5, X_Gmail_Labels=listed), takeout=True))
    assert result.labels["one"] == expected
    assert all(x.id.startswith("Label_") == (x.type == "user") for x in result.archive.labels)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, {"INBOX", "UNREAD"}),
        ({"Status": "O"}, {"INBOX", "UNREAD"}),
        ({"Status": "RO", "X_Status": "F"}, {"INBOX", "STARRED"}),
        ({"X_Mozilla_Status": "0005"}, {"INBOX", "STARRED"}),
        ({"X_Mozilla_Status": "odd"}, {"INBOX", "UNREAD"}),
        ({"sender": "Ana <ANA@example.com>"}, {"SENT"}),
    ],
)
def test_other_mail_is_labelled_by_its_flags(headers, expected, letter, load):
    assert load(letter("one", **headers)).labels["one"] == expected


def test_a_maildir_gives_flags_folders_and_its_owner(tmp_path, letter, write, load):
    write("box/new/1700000000.a", letter("new"))
    write("box/cur/1700000000.b:2,FS", letter("seen"))
    write("box/tmp/1700000000.c", letter("unfinished"))
    write("box/.Work.Plans/cur/1700000000.d:2,S", letter("filed"))
    write("box/.Trash/cur/1700000000.e:2,S", letter("binned"))
    write("box/.Trash/cur/1700000000.f:2,", letter("seen"))
    write("box/.Sent/cur/1700000000.g:2,S", letter("mine", sender="a.na@example.com"))
    write("box/dovecot-uidlist", b"3 V1")
    result = load(tmp_path / "box", owner=())
    assert result.labels == {
        "new": {"INBOX", "UNREAD"},
        "seen": {"INBOX", "STARRED"},
        "filed": {"Work/Plans"},
        "binned": {"TRASH"},
        "mine": {"SENT"},
    }
    assert not result.notes


def test_the_owner_is_inferred_from_delivery_and_sent_labels(letter, mbox, load):
    received = [letter(f"n{n}", Delivered_To="Ana@example.com") for n in range(3)]
    sent = letter("mine", sender="alias@example.net", X_Gmail_Labels="Gesendet")
    owner = load(mbox(*received, sent), owner=()).archive.owner
    assert owner == ["ana@example.com", "alias@example.net"]


def test_the_owner_is_otherwise_the_one_on_most_mail_but_never_a_list(letter, mbox, load):
    box = mbox(letter("one"), letter("two", sender="cy@example.org"))
    assert load(box, owner=()).archive.owner == ["ana@example.com"]
    posts = load(letter("one", To="dev@example.org", List_Id="<dev.example.org>"), owner=())
    assert posts.archive.owner == []
    assert "--address" in posts.notes


def test_maildir_folders_are_read_as_imap_programs_name_them(letter, write, load, tmp_path):
    folders = {
        "INBOX": {"INBOX"},
        "[Gmail].Trash": {"TRASH"},
        "[Google Mail]/Spam": {"SPAM"},
        "[Gmail].All Mail": set(),
        "INBOX.Junk": {"SPAM"},
        "Entw&APw-rfe": {"DRAFT"},
        "B&APw-ro": {"Büro"},
        ".R&-D.&ZeVnLA-": {"R&D/日本"},
    }
    for number, folder in enumerate(folders):
        write(f"mail/{folder}/cur/{number}:2,S", letter(str(number)))
    labels = load(tmp_path / "mail").labels
    assert {folder: labels[str(number)] for number, folder in enumerate(folders)} == folders


def test_thunderbirds_folders_become_labels(letter, mbox, write, load, tmp_path):
    folders = {
        "Inbox": {"INBOX"},
        "Inbox.sbd/Receipts": {"Receipts"},
        "Archives": set(),
        "Archives.sbd/2025": {"Archives/2025"},
        "Clients.sbd/Acme.sbd/Offers": {"Clients/Acme/Offers"},
        "Trash.sbd/Old": {"TRASH"},
        "Unsent Messages": {"DRAFT"},
    }
    for number, folder in enumerate(folders):
        write(f"Local Folders/{folder}", mbox(letter(str(number), X_Mozilla_Status="0001")))
    deleted = letter("deleted", X_Mozilla_Status="0001", X_Mozilla_Status2="00200000")
    write("Local Folders/imap.example.org/INBOX", mbox(deleted))
    labels = load(tmp_path / "Local Folders").labels
    assert {folder: labels[str(number)] for number, folder in enumerate(folders)} == folders
    assert labels["deleted"] == {"TRASH"}


def test_folders_keep_mail_in_the_inbox_if_the_archive_has_none(
    letter, mbox, write, load, tmp_path
):
    for year in ("2023", "2024"):
        write(f"saved/{year}.mbox", mbox(letter(year, Status="RO")))
    assert load(tmp_path / "saved").labels == {year: {"INBOX", year} for year in ("2023", "2024")}


def test_apple_mails_files_are_read_with_their_flags(letter, write, load, tmp_path):
    for folder, name, flags in (("INBOX.mbox", "new", 0), ("Work.mbox/Plans.mbox", "kept", 17)):
        plist = b"<plist><dict><key>flags</key>\n<integer>%d</integer></dict></plist>" % flags
        raw = letter(name)
        write(f"V10/{folder}/A1/Data/Messages/1.emlx", b"%-10d\n%s%s" % (len(raw), raw, plist))
    result = load(tmp_path / "V10")
    assert result.labels == {"new": {"INBOX", "UNREAD"}, "kept": {"Work/Plans", "STARRED"}}
    assert result.by_subject["new"].raw == letter("new")
