"""Expected failures. Their text is shown to the caller, so it says what to do next."""

import math
from pathlib import Path


class Refusal(Exception):
    """A request that cannot be met. `status` and `code` go into the API's error envelope.

    `text` is for a person. `hint` is the part for a model, and the only place for a tool's name.
    `str(error)` is the whole message.
    """

    status = 400
    code = "bad_request"

    def __init__(self, text: str = "", *, hint: str = "") -> None:
        super().__init__(f"{text} {hint}".rstrip())
        self.text = text
        self.hint = hint


class Unauthorized(Refusal):
    status = 401
    code = "unauthorized"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "payload_too_large"


class Invalid(Refusal):
    status = 422
    code = "validation_error"


class BadGateway(Refusal):
    status = 502
    code = "bad_gateway"


class Unavailable(Refusal):
    status = 503
    code = "service_unavailable"


class TryLater(Unavailable):
    """The wait is known, and goes into the Retry-After header."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = math.ceil(seconds)


class NewerFormat(Unavailable):
    def __init__(self, store: str, found: object, known: object) -> None:
        super().__init__(
            f"{store} was written by a newer Mailpane (format {found}; this one reads up to "
            f"{known}). Upgrade Mailpane; nothing was changed."
        )


class Unreadable(Unavailable):
    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(
            f"{inbox_file(path)} cannot be opened ({type(cause).__name__}). Check the disk and "
            "the file's permissions."
        )


class Damaged(Unreadable):
    """The inbox is left out until its repair job has run."""

    def __init__(self, path: Path) -> None:
        what = "is being repaired. Ask again in a moment."
        Unavailable.__init__(self, f"{inbox_file(path)} was damaged or lost, and {what}")


class NotMigrated(Unreadable):
    def __init__(self, path: Path, number: int, cause: Exception) -> None:
        Unavailable.__init__(
            self,
            f"{inbox_file(path)} could not be upgraded to format {number} "
            f"({type(cause).__name__}). Nothing is lost. Check the disk's free space; the upgrade "
            "is tried again each time the inbox is opened.",
        )


def inbox_file(path: Path) -> str:
    """Named from the data folder, whose own place is no business of a caller."""
    return f"The file {'/'.join(path.parts[-3:])}"
