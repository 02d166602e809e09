"""The program of `documents.py`'s child process: it answers a file with its text."""

from typing import Any

from msgspec import msgpack

from workers.child_process import serve
from workers.extract.office import read_office
from workers.extract.pdf import read_pdf


def _read(format: str, data: bytes, pages: int, chars: int, unpacked: int) -> dict[str, Any]:
    if format == "pdf":
        return read_pdf(data, pages, chars)
    return read_office(format, data, chars, unpacked)


if __name__ == "__main__":
    serve(lambda job: msgpack.encode(_read(*msgpack.decode(job))))
