"""What the service asks of the child process, and what comes back.

Positions are in points from the bottom left of a page as it is shown, that is, after its crop and
rotation. Pages count from 1.
"""

from typing import Literal

from msgspec import Struct

MAX_FILE_BYTES = 20 << 20
MAX_EDITED_BYTES = 30 << 20
MAX_PAGES = 2_000
MAX_FIELDS = 10_000
MAX_LINES = 400

Box = tuple[float, float, float, float]
Kind = Literal["text", "checkbox", "radio", "choice", "signature", "unknown"]


class Field(Struct):
    name: str
    field_type: Kind
    label: str | None
    value: str | None
    page: int | None
    rect: Box | None
    options: list[str] | None
    option_labels: dict[str, str] | None
    max_length: int | None
    multiline: bool
    required: bool
    read_only: bool


class Line(Struct):
    page: int
    x: float
    y: float
    text: str


class Picture(Struct):
    page: int
    png: bytes


class SetField(Struct, tag=True):
    name: str
    value: str


class AddText(Struct, tag=True):
    page: int
    x: float
    y: float
    text: str
    font_size: float = 10


class Spot(Struct):
    """Where a signature is wanted: in a field, or at a point."""

    field_name: str | None = None
    page: int = 1
    x: float = 0
    y: float = 0


class Placement(Struct):
    page: int
    rect: Box
    page_size: tuple[float, float]
    field_name: str | None
    invalidates: list[str]
    """The earlier signatures that signing here breaks."""


class Source(Struct):
    content: bytes
    password: str = ""
    font: str | None = None


class Viewing(Struct):
    render_pages: list[int] = []
    picture_bytes: int | None = None
    """What the pictures may take together. They are drawn smaller until they fit."""


class Open(Struct, tag=True):
    source: Source
    viewing: Viewing


class Read(Struct, tag=True):
    source: Source
    viewing: Viewing
    pages: list[int]
    first_line: int | None
    """How many lines of text to skip. None asks for no text."""


class Render(Struct, tag=True):
    source: Source
    viewing: Viewing


class Edit(Struct, tag=True):
    source: Source
    viewing: Viewing
    ops: list[SetField | AddText]
    may_invalidate: bool


class Place(Struct, tag=True):
    source: Source
    spot: Spot
    may_invalidate: bool


class Stamp(Struct, tag=True):
    source: Source
    placement: Placement
    name: str
    signed_at: float
    sha256: str
    audit: str
    reserved_bytes: int


Job = Open | Read | Render | Edit | Place | Stamp


class Report(Struct):
    page_sizes: list[tuple[float, float]]
    fields: list[Field]
    lines: list[Line]
    lines_cut: bool
    pictures: list[Picture]
    signatures: list[str]
    warnings: list[str]
    content: bytes | None = None
    """The file, if the job changed it."""


class Unsealed(Struct):
    """A stamped file. The seal goes in as hexadecimal from `start` to `end`, between < and >."""

    content: bytes
    start: int
    end: int


class Fault(Struct):
    status: int
    message: str
    cause: str | None = None
    """The type and place of an unexpected error, for the log."""


def shorten(label: str, length: int) -> str:
    """Cut from the middle: a long label starts with its line number and ends with its point."""
    label = " ".join(label.split())
    if len(label) <= length:
        return label
    return f"{label[: length // 2]}…{label[-((length - 1) // 2) :]}"
