import pytest

from tests.workers.extract import office
from workers.extract import documents
from workers.extract.errors import NoText
from workers.extract.text import Extractor


@pytest.fixture(scope="module")
def read():
    extractor = Extractor()
    yield lambda name, data: extractor.text("me", "application/octet-stream", name, data)
    extractor.children.end_idle(0)


@pytest.mark.parametrize(
    ("name", "make", "text"),
    [
        ("a.docx", office.docx, "The terms\n\nfive\n\nFee | 480"),
        (
            "a.XLSX",
            office.xlsx,
            "[Sheet Costs]\nFee | 480 |  | 0.3 | a \\| b\n2026-05-04\n\n[Sheet Empty]",
        ),
        ("a.pptx", office.pptx, "[Slide 1]\nThe terms\nFee | 480\nNotes: Be brief"),
        ("a.odt", lambda: office.open_document("text"), "The terms\nTwo  spaces\nFee | 480"),
        ("a.ods", lambda: office.open_document("spreadsheet"), "[Sheet Costs]\nFee | 480"),
        ("a.odp", lambda: office.open_document("presentation"), "[Slide 1]\nFee 480"),
    ],
)
def test_an_office_file_reads_as_its_text_and_tables(read, name, make, text):
    assert read(name, make()) == text


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pptx", "a.odt"])
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "damaged"),
        (office.zipped({"other": "file"}), "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "needs a password"),
        (office.zipped({"bomb": bytes(2 << 20)}), "unpacks to more"),
    ],
    ids=["empty", "another zip", "encrypted", "bomb"],
)
def test_a_file_that_cannot_be_read_says_why(read, monkeypatch, name, data, reason):
    monkeypatch.setattr(documents, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(NoText, match=reason):
        read(name, data)


def test_a_long_file_says_that_it_was_cut(read, monkeypatch):
    monkeypatch.setattr(documents, "MAX_TEXT_CHARS", 20)
    assert read("a.xlsx", office.xlsx()).endswith("[Cut here. Download the rest.]")
