"""Reads PDFs and office files in a child process, so that a hostile one cannot harm the service."""

from pathlib import Path

from msgspec import Struct

from index.errors import Unavailable
from ingest.mime import html_to_text
from ingest.mime.documents import Format
from ingest.mime.limits import MAX_HTML_TAGS, MAX_TEXT_CHARS
from workers.child_process import Busy, Children, Crashed, Limits, TimedOut
from workers.extract.errors import NoText

MAX_BYTES = 52_428_800
MAX_UNPACKED_BYTES = 300 << 20
MAX_PAGES = 2_000
LIMITS = Limits(seconds=20, memory_bytes=1 << 30)
PROGRAM = Path(__file__).with_name("child.py")

NO_TEXT_LAYER = "[This PDF has no text layer: its pages are pictures, such as scans, or blank.]"

_NOUNS = {"pdf": "PDF", "sheet": "spreadsheet", "slides": "presentation"}
_REASONS = {
    "encrypted": "This {} is encrypted and needs a password. Download it to open it.",
    "corrupt": "This {0} is damaged, or is not a {0}.",
    "bomb": f"This {{}} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB, so it is not opened.",
    "old": "This {} needs a password, or is in Office's format from before 2007. Download it.",
}


class _Answer(Struct):
    fault: str = ""
    html: str | None = None
    pages: list[str] = []
    count: int = 0
    cut: bool = False


def document_text(children: Children, user_id: str | None, format: Format, data: bytes) -> str:
    noun = _NOUNS.get(format, "document")
    if len(data) > MAX_BYTES:
        raise NoText(f"This {noun} is larger than {MAX_BYTES >> 20} MiB. Download it instead.")
    job = (format, data, MAX_PAGES, MAX_TEXT_CHARS, MAX_UNPACKED_BYTES)
    try:
        answer = children.run(job, _Answer, user_id)
    except Busy:
        raise Unavailable("Too many files are being read. Try again in a minute.") from None
    except TimedOut:
        raise NoText(
            f"This {noun} took longer than {children.limits.seconds} seconds to read."
        ) from None
    except Crashed:
        memory = f"{children.limits.memory_bytes >> 20:,} MiB of memory"
        raise NoText(f"This {noun} needs more than {memory}, or is damaged.") from None
    if answer.fault:
        raise NoText(_REASONS[answer.fault].format(noun))
    if format == "pdf":
        return _pdf_text(answer)
    text, is_cut = "\n\n".join(answer.pages), answer.cut
    if answer.html is not None:
        text, is_cut = html_to_text(answer.html), is_cut or answer.html.count("<") > MAX_HTML_TAGS
    if not text.strip():
        raise NoText(f"This {noun} has no text: it is empty, or holds only pictures.")
    return f"{text}\n\n[Cut here. Download the rest.]" if is_cut else text


def _pdf_text(answer: _Answer) -> str:
    pages = answer.pages
    if not any(pages):
        pieces = [NO_TEXT_LAYER]
    elif answer.count == 1:
        pieces = pages
    else:
        pieces = [
            f"[Page {number}]\n{text or '[No text layer on this page.]'}"
            for number, text in enumerate(pages, 1)
        ]
    if answer.cut:
        pieces.append(f"[Cut at page {len(pages):,} of {answer.count:,}. Download the rest.]")
    return "\n\n".join(pieces)
