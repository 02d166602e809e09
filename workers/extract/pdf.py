"""Reads PDFs in a child process, so that a hostile one cannot stall or crash the service."""

from pathlib import Path
from typing import Any

from index.errors import Unavailable
from workers.child_process import Busy, Children, Crashed, Limits, TimedOut
from workers.extract.errors import NoText

MAX_PDF_BYTES = 52_428_800
LIMITS = Limits(seconds=20, memory_bytes=1 << 30)
MAX_PAGES = 2_000
MAX_TEXT_CHARS = 2_000_000

NO_TEXT_LAYER = "[This PDF has no text layer: its pages are pictures, such as scans, or blank.]"

_CHILDREN = Children(Path(__file__).with_name("pdf_child.py"), LIMITS)
_REASONS = {
    "encrypted": "This PDF is encrypted and needs a password. Download it to open it.",
    "corrupt": "This PDF is damaged, or is not a PDF.",
}


def pdf_text(data: bytes) -> str:
    if len(data) > MAX_PDF_BYTES:
        raise NoText(f"This PDF is larger than {MAX_PDF_BYTES >> 20} MiB. Download it instead.")
    answer = _ask_child(data)
    if "fault" in answer:
        raise NoText(_REASONS[answer["fault"]])
    pages: list[str] = answer["pages"]
    if not any(pages):
        pieces = [NO_TEXT_LAYER]
    elif answer["count"] == 1:
        pieces = pages
    else:
        pieces = [
            f"[Page {number}]\n{text or '[No text layer on this page.]'}"
            for number, text in enumerate(pages, 1)
        ]
    if answer["cut"]:
        pieces.append(f"[Cut at page {len(pages):,} of {answer['count']:,}. Download the rest.]")
    return "\n\n".join(pieces)


def _ask_child(data: bytes) -> dict[str, Any]:
    try:
        return _CHILDREN.run((data, MAX_PAGES, MAX_TEXT_CHARS), dict[str, Any])
    except Busy:
        raise Unavailable("Too many PDFs are being read. Try again in a minute.") from None
    except TimedOut:
        raise NoText(f"This PDF took longer than {LIMITS.seconds} seconds to read.") from None
    except Crashed:
        raise NoText(
            f"This PDF needs more than {LIMITS.memory_bytes >> 20:,} MiB of memory, or is damaged."
        ) from None
