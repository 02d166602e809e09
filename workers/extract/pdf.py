"""Reads PDFs in a child process, so that a hostile one cannot stall or crash the service."""

import json
import subprocess
import sys
import threading
from pathlib import Path

from index.errors import Unavailable
from workers.extract.errors import Unreadable
from workers.pdf.confinement import child_environment

MAX_PDF_BYTES = 52_428_800
MAX_SECONDS = 20
MAX_MEMORY_BYTES = 1_073_741_824
MAX_PAGES = 2_000
MAX_TEXT_CHARS = 2_000_000
MAX_WAIT_SECONDS = 30

NO_TEXT_LAYER = "[This PDF has no text layer: its pages are pictures, such as scans, or blank.]"

_CHILD = Path(__file__).with_name("pdf_child.py")
_CHILDREN = threading.BoundedSemaphore(2)
_REASONS = {
    "encrypted": "This PDF is encrypted and needs a password. Download it to open it.",
    "corrupt": "This PDF is damaged, or is not a PDF.",
}


def pdf_text(data: bytes) -> str:
    if len(data) > MAX_PDF_BYTES:
        raise Unreadable(f"This PDF is larger than {MAX_PDF_BYTES >> 20} MiB. Download it instead.")
    answer = json.loads(_ask_child(data))
    if "fault" in answer:
        raise Unreadable(_REASONS[answer["fault"]])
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


def _ask_child(data: bytes) -> bytes:
    limits = (MAX_MEMORY_BYTES, MAX_SECONDS, MAX_PAGES, MAX_TEXT_CHARS)
    if not _CHILDREN.acquire(timeout=MAX_WAIT_SECONDS):
        raise Unavailable("Too many PDFs are being read. Try again in a minute.")
    try:
        child = subprocess.run(
            [sys.executable, "-P", _CHILD, *(str(int(limit)) for limit in limits)],
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(),
            timeout=MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"This PDF took longer than {MAX_SECONDS} seconds to read.") from None
    finally:
        _CHILDREN.release()
    if child.returncode:
        raise Unreadable(
            f"This PDF needs more than {MAX_MEMORY_BYTES >> 20:,} MiB of memory, or is damaged."
        )
    return child.stdout
