"""The program of the child process: it answers each PDF job with a fault or a result."""

import traceback
from pathlib import Path

from msgspec import msgpack

from index.errors import Refusal
from workers.child_process import serve
from workers.pdf.shapes import Fault, Job


def _answer(message: bytes) -> tuple[Fault | None, object]:
    from workers.pdf import file, jobs

    try:
        return None, jobs.run(msgpack.decode(message, type=Job))
    except Refusal as refusal:
        return Fault(refusal.status, str(refusal)), None
    except MemoryError:
        return Fault(422, "This PDF needs too much memory."), None
    except Exception as error:
        # A parser meets a broken file with any kind of error, whose text may quote the file.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        return Fault(422, file.DAMAGED, cause), None


if __name__ == "__main__":
    serve(lambda job: msgpack.encode(_answer(job)))
