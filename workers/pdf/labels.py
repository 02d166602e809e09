"""Describes fields in words, since a name like f1_01[0] says nothing."""

from workers.pdf import xfa
from workers.pdf.form import Flag, Form, FormField, Widget
from workers.pdf.objects import entry, text
from workers.pdf.shapes import Box, Field, shorten
from workers.pdf.viewing import Viewer

MAX_LABEL = 300
_FARTHEST = 300.0


def describe(form: Form, viewer: Viewer, locked: set[str], pages: list[int]) -> list[Field]:
    """The fields on these pages, or all of them."""
    captions = xfa.labels(form)
    described = []
    for field in form.fields.values():
        placed = [w for w in field.widgets if w.page and (not pages or w.page.number in pages)]
        if pages and not placed:
            continue
        first = placed[0] if placed else None
        option_labels = _option_labels(field, viewer)
        label = text(field.entries.get("/TU")).strip() or captions.get(field.name)
        if not label and first and field.kind == "unknown":
            label = text(entry(first.node, "/MK", "/CA"))
        if not label and first and not (field.is_button and option_labels):
            label = _nearest(first, viewer, field.is_button)
        described.append(
            Field(
                name=field.name,
                field_type=field.kind,
                label=shorten(label, MAX_LABEL) if label else None,
                value=field.value,
                page=first.page.number if first and first.page else None,
                rect=rounded(first.shown) if first else None,
                options=field.options,
                option_labels=option_labels or None,
                max_length=field.max_length,
                multiline=field.kind == "text" and field.has(Flag.MULTILINE),
                required=field.has(Flag.REQUIRED),
                read_only=field.has(Flag.READ_ONLY) or field.is_signed or field.name in locked,
            )
        )
    return described


def rounded(rect: Box) -> Box:
    return round(rect[0], 1), round(rect[1], 1), round(rect[2], 1), round(rect[3], 1)


def _option_labels(field: FormField, viewer: Viewer) -> dict[str, str]:
    if not field.is_button:
        return {stored: words for stored, words in field.choices if words != stored}
    if len(field.options or ()) <= 2:
        return {}
    exports = dict(enumerate(words for _, words in field.choices))
    return {
        widget.on_state: shorten(words, MAX_LABEL)
        for place, widget in enumerate(field.widgets)
        if (words := exports.get(place) or _nearest(widget, viewer, True))
    }


def _nearest(widget: Widget, viewer: Viewer, is_button: bool) -> str | None:
    if widget.page is None:
        return None
    rect = widget.shown
    distance, words = min(
        (
            (_distance(rect, run.box, is_button), run.text)
            for run in viewer.runs(widget.page)
            if any(map(str.isalpha, run.text))
        ),
        default=(_FARTHEST, ""),
    )
    return words.strip(" ._:") if distance < _FARTHEST else None


def _distance(field: Box, words: Box, is_button: bool) -> float:
    """Labels stand left of or above a blank, and right of a box to tick. Elsewhere counts more."""
    x0, y0, x1, y1 = field
    left, bottom, right, top = words
    middle = (bottom + top) / 2
    if y0 - 2 <= middle <= y1 + 2:
        if left >= (x0 + x1) / 2:
            gap = max(0, left - x1)
            return gap / 2 if is_button else 20 + gap * 3
        return max(0, x0 - right) / (1 if is_button else 4) + 2
    beside = max(0, left - x1, x0 - right) * 3 + abs(left - x0) / 20
    if middle > y1:
        return max(0, bottom - y1) * 2 + beside + (20 if is_button else 4)
    return max(0, y0 - top) * 3 + beside + 25
