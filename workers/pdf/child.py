"""The child process: jobs on standard input, a fault or a result for each on standard output."""

import faulthandler
import gc
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec

from index.errors import Refusal
from workers.pdf.confinement import limit_this_process
from workers.pdf.shapes import Fault, Job, receive, send


def _answer(message: bytes) -> tuple[Fault | None, object]:
    from workers.pdf import file, jobs

    try:
        return None, jobs.run(msgspec.msgpack.decode(message, type=Job))
    except Refusal as refusal:
        return Fault(refusal.status, str(refusal)), None
    except MemoryError:
        return Fault(422, "This PDF needs too much memory."), None
    except Exception as error:
        # A parser meets a broken file with any kind of error, whose text may quote the file.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        return Fault(422, file.DAMAGED, cause), None


def main(memory_bytes: int, seconds: int) -> None:
    limit_this_process(memory_bytes)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            message = receive(sys.stdin.buffer)
            # The parent keeps the time. This ends a child whose parent has died.
            faulthandler.dump_traceback_later(seconds + 5, exit=True)
            send(answers, msgspec.msgpack.encode(_answer(message)))
            faulthandler.cancel_dump_traceback_later()
            del message
            gc.collect()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
