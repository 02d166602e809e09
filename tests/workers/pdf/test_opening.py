import random
import zlib
from io import BytesIO

import pytest
from PIL import Image

from index.clock import HOUR
from index.errors import Invalid, NotFound, TooLarge
from index.state import documents as stored
from index.state.users import Users
from tests.workers.pdf import poppler
from tests.workers.pdf.samples import application, encrypted, pdf, words
from workers.child_process import Children
from workers.pdf.documents import LIMITS, PROGRAM
from workers.pdf.shapes import MAX_FILE_BYTES, Viewing


def test_a_flat_page_gives_the_places_of_its_words_and_blanks(desk):
    report = desk.open(pdf(content=words("Name: ______ Date: ____", 50, 200)))
    assert [line.text for line in report.lines] == ["Name:", "______", "Date:", "____"]
    assert (report.lines[1].x, report.lines[1].y) == (pytest.approx(82, abs=1), 200)


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_an_encrypted_form_is_filled_and_signed_and_stays_encrypted(desk, algorithm):
    locked = encrypted(application(), "sésame", algorithm)
    with pytest.raises(Invalid, match="give `password`"):
        desk.open(locked)
    with pytest.raises(Invalid, match="does not open"):
        desk.open(locked, "сезам")
    desk.open(encrypted(application(), "sesame", algorithm), "sesame ")
    assert desk.edit(f1="Жанна").fields[1].label == "Town of birth"
    signed = desk.sign()
    assert "Жанна" in poppler.text(signed, "sesame")
    assert poppler.text(signed) == ""
    assert poppler.signatures(signed, "sesame")[0]["intact"]
    assert "sesame" not in repr(desk.document)
    assert desk.open(locked, "sésame").fields[0].label == "Full name"


def test_a_file_with_only_an_owners_password_needs_none(desk):
    desk.open(encrypted(application(), ""))
    assert "Ada" in poppler.text(desk.edit(f1="Ada").content)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"PK\x03\x04",
        b"%PDF-1.7\n" + bytes(900),
        application()[:150],
        pdf().replace(b"/Kids [3 0 R]", b"/Kids [2 0 R]"),
    ],
    ids=["empty", "zip", "zeros", "cut short", "looped pages"],
)
def test_what_is_no_pdf_is_refused(desk, content):
    with pytest.raises(Invalid, match="not a PDF"):
        desk.open(content)


@pytest.mark.parametrize(
    "content",
    [
        b"Content-Type: application/pdf\r\n\r\n" + application(),
        application().replace(b"1 0 obj", b"% moved along\n1 0 obj"),
        application() + bytes(3000),
        application().replace(b"/Size 9", b"/Size 4"),
    ],
    ids=["text before", "wrong offsets", "padding after", "wrong size"],
)
def test_a_flawed_file_that_viewers_open_is_filled_and_signed(desk, content):
    desk.open(content)
    desk.edit(f1="Жанна")
    signed = desk.sign()
    assert {"Full", "Жанна", "Lovelace"} <= set(poppler.text(signed).split())
    assert poppler.signatures(signed)[0]["intact"]


def test_a_damaged_encrypted_file_takes_its_password_as_a_sound_one_does(desk):
    damaged = b"Saved by a gateway\r\n" + encrypted(application(), "sesame")
    with pytest.raises(Invalid, match="does not open"):
        desk.open(damaged, "сезам")
    assert "rebuilt" in desk.open(damaged, "sesame ").warnings[-1]
    filled = desk.edit(f1="Ada").content
    assert "Ada" in poppler.text(filled, "sesame")
    assert poppler.text(filled) == ""


def test_random_damage_gives_a_result_or_a_refusal(desk):
    chance, filled = random.Random(7), 0
    for _ in range(25):
        content = bytearray(application())
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.choice(b"0 9/<>[]()x")
        try:
            desk.open(bytes(content))
            edited = desk.edit(f1="Ada").content
        except Invalid:
            continue
        filled += 1
        assert desk.open(edited).fields
    assert 0 < filled < 25


def test_files_past_the_limits_are_refused(desk, monkeypatch):
    with pytest.raises(TooLarge, match="20 MiB"):
        desk.open(application() + bytes(MAX_FILE_BYTES))
    monkeypatch.setattr(stored, "MAX_BYTES_PER_USER", len(application()) + 1)
    desk.open(application())
    with pytest.raises(TooLarge, match="Your open PDFs"):
        desk.open(application())


def test_a_job_past_its_time_is_ended_and_the_next_one_runs(desk, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Invalid, match="took longer"):
        patch.setattr(desk.documents.children, "limits", LIMITS._replace(seconds=0))
        desk.open(pdf(content=words("slow", 9, 9) * 50_000))
    assert desk.open(application()).fields


def test_a_file_that_unpacks_past_the_memory_limit_is_refused(desk):
    desk.documents.children = Children(PROGRAM, LIMITS._replace(memory_bytes=300 << 20))
    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(b" " * (1 << 20)) for _ in range(320)) + packer.flush()
    bomb = f"<</Filter /FlateDecode /Length {len(packed)}>>\nstream\n{packed.decode('latin-1')}"
    content = pdf(extra=[bomb + "\nendstream"]).replace(b"/Contents 4", b"/Contents 5")
    with pytest.raises(Invalid, match="memory"):
        desk.open(content)
    assert desk.open(application()).fields
    desk.documents.children.end_idle(0)


def test_pictures_show_filled_values_and_keep_to_their_room(desk):
    def render(room=None):
        return desk.documents.render(desk.document, Viewing([1], room))[0].png

    desk.open(application())
    blank = render()
    desk.edit(f1="Ada")
    assert render() != blank
    assert Image.open(BytesIO(blank)).size == (612, 459)
    assert len(render(len(blank) // 3)) <= len(blank) // 3
    desk.open(pdf(page="/MediaBox [0 0 14000 14000]"))
    assert max(Image.open(BytesIO(render())).size) <= 2001


def test_a_document_is_one_users_and_expires(desk):
    desk.open(application())
    store = desk.documents.store
    with pytest.raises(NotFound):
        store.get(Users(desk.engine, desk.clock).ensure("bob"), desk.id)
    desk.clock.advance(71 * HOUR)
    store.purge()
    assert desk.document.status == "open"
    desk.clock.advance(HOUR)
    with pytest.raises(NotFound, match="72 hours"):
        store.get(desk.user, desk.id)
    store.purge()
    with desk.engine.connect() as connection:
        assert not connection.execute(stored.documents.select()).all()
