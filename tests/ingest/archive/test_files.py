import gzip
import io
import tarfile
import tracemalloc
import zipfile
from random import Random

import pytest

from index.errors import Invalid, NotFound
from ingest.archive import open_archive


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


PACKINGS = {
    "plain": lambda box: box,
    "gzip": gzip.compress,
    "two gzip members": lambda box: gzip.compress(box[:99]) + gzip.compress(box[99:]),
    "zip": lambda box: zipped({"Takeout/Mail/Alle E-Mails.MBOX": box}),
    "stored zip": lambda box: zipped({"mail": box}, zipfile.ZIP_STORED),
    "zip in a zip": lambda box: zipped({"inner.zip": zipped({"mail": box})}),
    "tgz": lambda box: tarred({"Takeout/Mail/" + "long " * 30: box}),
}
SAVINGS = PACKINGS | {
    "CRLF": lambda box: box.replace(b"\n", b"\r\n"),
    "CR": lambda box: box.replace(b"\n", b"\r"),
    "BOM and blank lines": lambda box: b"\xef\xbb\xbf\r\n\n" + box,
    "no final blank line": lambda box: box[:-1],
    "no blank lines between": lambda box: box.replace(b"\n\nFrom bo", b"\nFrom bo"),
    "undated separators": lambda box: box.replace(b" Fri Mar  1 09:00:00 2024", b""),
    "Thunderbird": lambda box: box.replace(b"From bo@example.org", b"From -"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_an_mbox_gives_the_same_mail_however_it_was_saved(saving, letter, mbox, load):
    letters = [letter("one"), letter("two"), letter("three")]
    result = load(SAVINGS[saving](mbox(*letters)))
    assert [m.raw.replace(b"\r", b"") for m in result.mail] == letters
    assert [m.id for m in result.mail] == [m.id for m in load(mbox(*letters)).mail]
    assert not result.notes


@pytest.mark.parametrize("block", [1, 7, 450])
def test_a_separator_may_straddle_blocks(block, letter, mbox, load, monkeypatch):
    monkeypatch.setattr("ingest.archive.unpack.BLOCK", block)
    letters = [letter(f"n{n}", "word " * 17 * n + "end") for n in range(12)]
    assert [m.raw for m in load(mbox(*letters)).mail] == letters


def test_only_full_separators_split_and_escapes_are_undone(letter, mbox, load):
    body = "Hi\n\nFrom here on\nNote: this\n\n>From me\n>>From you"
    [mail] = load(mbox(letter("one", body))).mail
    assert mail.raw.endswith(b"From here on\nNote: this\n\nFrom me\n>From you\n")


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_cut_file_gives_its_whole_messages_and_says_so(packing, letter, mbox, load):
    letters = [letter(f"n{n}", Random(n).randbytes(2000).hex()) for n in range(20)]
    whole = PACKINGS[packing](mbox(*letters))
    first = load(whole[: int(len(whole) * 0.53)])
    assert [m.raw for m in first.mail] == letters[:10]
    assert first.notes.startswith("Truncated")
    assert [m.raw for m in load(whole, after=first).mail] == letters[10:]


@pytest.mark.parametrize("takeout", [False, True])
@pytest.mark.parametrize("multipart", [False, True])
def test_a_cut_at_any_byte_neither_blocks_nor_doubles(takeout, multipart, letter, mbox, load):
    last = letter("two", "One. Two\n\nthree")
    if multipart:
        last = letter("two", "--b\n\nHi.\n\n--b--", Content_Type="multipart/mixed; boundary=b")
    box = mbox(letter("one"), last, takeout=takeout)
    whole = load(box)
    expected = {m.id: m.raw.strip() for m in whole.mail}
    for cut in range(box.index(b"\n\nFrom ") + 2, len(box)):
        first = load(box[:cut])
        inbox = {m.id: m.raw.strip() for m in first.mail}
        for mail in load(box, after=first).mail:
            assert mail.replaces == (mail.id in inbox), cut
            inbox[mail.id] = mail.raw.strip()
        assert sorted(inbox.values()) == sorted(expected.values()), cut


def test_a_copy_cut_at_a_line_end_gives_way_to_the_whole(letter, mbox, load):
    box = mbox(letter("one"))
    cut = box[: box.index(b"and the second")]
    assert [m.raw for m in load(cut, box).mail] == [letter("one")]
    assert load(cut, after=load(box)).mail == []


def test_a_huge_message_is_cut_without_being_held(letter, mbox, write, load, monkeypatch):
    monkeypatch.setattr("ingest.archive.mbox.MAX_MESSAGE_BYTES", 100_000)
    path = write("big", mbox(letter("big", "a long line\n" * 2_000_000), letter("small")))
    tracemalloc.start()
    result = load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [len(m.raw) for m in result.mail] == [100_000, len(letter("small"))]
    assert "cut to that size: message 1 of big" in result.notes
    assert peak < 5_000_000
    assert load(path.read_bytes().replace(b"\n", b"\r\n"), after=result).mail == []


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\n\n",
        b"%PDF-1.4\n",
        b"From the desk of Ana\n\nHello\n",
        b"name: x\ndate: y\n",
        b"\x1f\x8bnot gzip",
        b"PK\x03\x04",
        gzip.compress(b"text", mtime=0),
        zipped({"a.txt": b"text"}),
    ],
    ids=range(9),
)
def test_a_file_without_mail_is_refused_by_name(content, write, load):
    with pytest.raises(Invalid, match=r"odd\.mbox"):
        load(write("odd.mbox", content))


@pytest.mark.parametrize("empty", [zipped({"Takeout/archive_browser.html": b"<p>"}), b""])
def test_a_part_without_mail_is_noted_and_the_others_are_imported(empty, letter, mbox, write, load):
    result = load(write("takeout-001.zip", empty), zipped({"Takeout/a.mbox": mbox(letter("one"))}))
    assert len(result.mail) == 1 and "takeout-001.zip" in result.notes


@pytest.mark.parametrize(("name", "start"), [("a.msg", b"\xd0\xcf\x11\xe0"), ("b.PST", b"!BDN")])
def test_an_outlook_file_is_refused_with_the_way_to_export_it(name, start, write, load):
    with pytest.raises(Invalid, match=r"Outlook files.*Export them as \.eml"):
        load(write(name, start + bytes(600)))


def test_a_missing_path_and_a_bad_address_are_refused(tmp_path, letter, load):
    with pytest.raises(NotFound, match="nowhere"):
        load(tmp_path / "nowhere")
    with pytest.raises(Invalid, match="'ana' is not an email address"):
        load(letter("one"), owner=["ana"])


def test_a_folder_may_mix_every_form_with_strays(tmp_path, letter, mbox, write, load):
    write("all/new/old", mbox(letter("one"), letter("two")))
    write("all/deep/three.EML", b"\xef\xbb\xbf" + letter("three"))
    write("all/t.zip", zipped({"index.html": b"<html>", "m.gz": gzip.compress(letter("four"))}))
    write("all/photo.png", b"\x89PNG")
    result = load(tmp_path / "all")
    assert set(result.by_subject) == {"one", "two", "three", "four"}
    assert result.notes == "Skipped, as they are not mail: all/photo.png, all/t.zip/index.html."


def test_progress_reaches_the_total_and_scratch_is_removed(tmp_path, letter, mbox, write):
    path = write("box", mbox(*(letter(f"n{n}", "x" * 50_000) for n in range(30))))
    told, size = [], path.stat().st_size
    with open_archive([path], scratch=tmp_path / "s", progress=lambda *step: told.append(step)):
        assert told == sorted(told)
        assert len(told) > 3
        assert told[-1] == (size, size)
    assert not list((tmp_path / "s").iterdir())


def test_a_file_that_changes_between_the_passes_is_reported(tmp_path, letter, write):
    paths = [write("a.eml", letter("one")), write("b.eml", letter("two"))]
    with open_archive(paths, scratch=tmp_path) as archive:
        paths[0].unlink()
        assert [m.raw for m in archive.mail()] == [letter("two")]
        assert "run it again: a.eml" in archive.notes[-1]


@pytest.mark.parametrize("packing", ["zip", "tgz", "plain"])
def test_damage_anywhere_is_noted_or_refused_but_never_a_crash(packing, letter, mbox, load):
    box = mbox(letter("one"), letter("two"))
    packed = zipped({"é": box, "ü": box}) if packing == "zip" else PACKINGS[packing](box)
    refused = 0
    for at in range(0, len(packed), 3):
        try:
            result = load(packed[:at] + b"\xff" + packed[at + 1 :])
        except Invalid:
            refused += 1
        else:
            assert len(result.mail) == result.archive.count > 0
    assert refused
