"""What the PDF tools return, and how it is cut for a model."""

import base64
from typing import Any, Self, TypeVar

import msgspec
from pydantic import Field

from api.tool import Caller, json_size
from api.tools.common.fields import Snake
from index.state.documents import Status
from workers.pdf.shapes import Kind, Picture, Report, Viewing

MCP_PICTURE_BYTES = 640_000
"""In base64, with the rest of a result, they must fit the megabyte that MCP clients take."""
_SIZES_SHOWN = 50


def _extra() -> Any:
    return Field(None, exclude_if=lambda value: not value)


class FormField(Snake):
    name: str
    field_type: Kind
    label: str | None = _extra()
    value: str | None
    page: int | None
    rect: list[float] | None
    options: list[str] | None
    option_labels: dict[str, str] | None = _extra()
    max_length: int | None = _extra()
    multiline: bool | None = _extra()
    required: bool
    read_only: bool


class TextLine(Snake):
    page: int
    x: float
    y: float
    text: str


class PageSize(Snake):
    page: int
    width: float
    height: float


class PageImage(Snake):
    page: int
    mime_type: str = "image/png"
    data_base64: str

    @classmethod
    def of(cls, picture: Picture) -> Self:
        return cls(page=picture.page, data_base64=base64.b64encode(picture.png).decode())


class Shown(Snake):
    doc_id: str
    status: Status
    fields: list[FormField]
    page_images: list[PageImage]
    warnings: list[str]


class Edited(Shown):
    applied_ops: int


class Described(Shown):
    filename: str
    page_count: int
    page_sizes: list[PageSize]
    text_layout: list[TextLine]
    text_layout_truncated: bool
    existing_signatures: list[str]


class Opened(Described):
    has_acroform: bool


class SigningAttempt(Snake):
    attempted_at_utc: str
    outcome: str
    record: dict[str, Any]


class Reading(Described):
    next_offset: int | None
    signing_attempts: list[SigningAttempt]


Result = TypeVar("Result", bound=Shown)


def viewing(caller: Caller, pages: list[int]) -> Viewing:
    return Viewing(pages, MCP_PICTURE_BYTES if caller.host else None)


def parts_of(report: Report) -> dict[str, Any]:
    """The entries of a result that come from the file. Each result takes those that it has."""
    return {
        "page_count": len(report.page_sizes),
        "page_sizes": [
            PageSize(page=page, width=width, height=height)
            for page, (width, height) in enumerate(report.page_sizes, 1)
        ],
        "fields": msgspec.to_builtins(report.fields),
        "text_layout": msgspec.to_builtins(report.lines),
        "text_layout_truncated": report.lines_cut,
        "page_images": [PageImage.of(picture) for picture in report.pictures],
        "existing_signatures": report.signatures,
        "warnings": report.warnings,
    }


def images(result: Shown) -> list[tuple[str, bytes]]:
    return [(one.mime_type, base64.b64decode(one.data_base64)) for one in result.page_images]


def without_images(result: Result) -> Result:
    return result.model_copy(update={"page_images": []})


def fit_edited(request: Any, result: Edited, budget: int) -> Edited:
    names = {op.name for op in request.ops if op.name}
    note = "`fields` has only fields that were set, and may lack some. pdf_read lists them all."
    cut = result.model_copy(update={"fields": [], "warnings": [*result.warnings, note]})
    cut.fields = _fitting(
        [one for one in result.fields if one.name in names], budget - json_size(cut)
    )
    return cut


def fit_described(request: Any, result: Described, budget: int) -> Described:
    cut = result.model_copy(
        update={"fields": [], "text_layout": [], "warnings": [*result.warnings]}
    )
    if len(cut.page_sizes) > _SIZES_SHOWN:
        cut.page_sizes = cut.page_sizes[:_SIZES_SHOWN]
        cut.warnings.append(f"page_sizes shows the first {_SIZES_SHOWN}. pdf_read takes `pages`.")
    cut.fields = _fitting(result.fields, budget - json_size(cut))
    cut.text_layout = _fitting(result.text_layout, budget - json_size(cut))
    for part, kept, whole in (
        ("fields", cut.fields, result.fields),
        ("text", cut.text_layout, result.text_layout),
    ):
        if len(kept) < len(whole):
            offset = getattr(request, "offset", 0) + len(kept)
            cut.warnings.append(f'Cut to fit. Go on with pdf_read, part="{part}", offset={offset}.')
            cut.text_layout_truncated |= part == "text"
            if isinstance(cut, Reading):
                cut.next_offset = offset
    return cut


Row = TypeVar("Row", bound=Snake)


def _fitting(rows: list[Row], room: int) -> list[Row]:
    for count, row in enumerate(rows):
        if (room := room - json_size(row) - 2) < 0:
            return rows[: max(1, count)]
    return rows
