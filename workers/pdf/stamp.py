"""The visible part of a signature, and the room in the file for its seal."""

from datetime import UTC, datetime
from itertools import count
from typing import Any

from index.errors import Conflict, Invalid
from workers.pdf.file import File, right_angle
from workers.pdf.font import Font, tidy
from workers.pdf.form import Form, FormField, Widget
from workers.pdf.labels import rounded
from workers.pdf.objects import Text, entry, operands, pdf, whole
from workers.pdf.shapes import Placement, Spot, Stamp, Unsealed

WIDTH, HEIGHT = 190.0, 36.0
MIN_WIDTH, MIN_HEIGHT = 40, 8
_HIDDEN = 2 | 32
_PRINTED_AND_LOCKED = 4 | 128
_SIGNED_AND_APPEND_ONLY = 3


def place(file: File, form: Form, spot: Spot) -> Placement:
    if spot.field_name is None:
        page = file.page(spot.page)
        page.require_point(spot.x, spot.y)
        width, height = min(WIDTH, page.size[0]), min(HEIGHT, page.size[1])
        x, y = min(spot.x, page.size[0] - width), min(spot.y, page.size[1] - height)
        return Placement(page.number, rounded((x, y, x + width, y + height)), page.size, None, [])
    field = form.find(spot.field_name)
    if field.kind != "signature":
        raise Invalid(f"{field.name!r} is not a signature field. Give a page and a point instead.")
    if field.is_signed:
        raise Conflict(f"{field.name!r} is already signed. Give another field, or a point.")
    for widget in _visible(field):
        assert widget.page
        return Placement(
            widget.page.number, rounded(widget.shown), widget.page.size, field.name, []
        )
    raise Invalid(
        f"{field.name!r} is hidden or too small to show. Give a page and a point instead."
    )


def stamp(file: File, form: Form, font: Font, job: Stamp) -> Unsealed:
    from pyhanko.sign.fields import SigSeedSubFilter
    from pyhanko.sign.signers.pdf_byterange import SignatureObject

    font.require(tidy(job.name))
    when = datetime.fromtimestamp(job.signed_at, UTC)
    if not isinstance(form.node, dict):
        file.put(file.root, "/AcroForm", file.add({"/Fields": []}))
    acroform = file.root["/AcroForm"]
    if job.placement.field_name is None:
        field = _new_field(file, form, job.placement)
    else:
        field = form.fields[job.placement.field_name]
    for widget in _visible(field) or field.widgets:
        file.put(widget.node, "/AP", {"/N": _drawing(file, font, widget, job, when)})
    font.embed()
    signature = SignatureObject(
        when,
        SigSeedSubFilter.PADES,
        name=job.name,
        reason=f"Signed electronically by {job.name}",
        bytes_reserved=2 * job.reserved_bytes,
    )
    signature["/MailpaneAudit"] = pdf(Text(job.audit))
    if isinstance(lock := entry(field.nodes[0], "/Lock"), dict):
        terms = dict(lock) | {"/Type": "/TransformParams", "/V": "/1.2"}
        reference = {
            "/Type": "/SigRef",
            "/TransformMethod": "/FieldMDP",
            "/TransformParams": terms,
            "/Data": file.reference(file.root),
        }
        signature["/Reference"] = pdf([reference])
    file.put(field.nodes[0], "/V", file.add(signature))
    if whole(entry(acroform, "/SigFlags")) != _SIGNED_AND_APPEND_ONLY:
        file.put(acroform, "/SigFlags", _SIGNED_AND_APPEND_ONLY)
    room, output = next(signature.fill(file.writer, "sha256"))
    output.seek(0)
    return Unsealed(output.read(), room.reserved_region_start, room.reserved_region_end)


def _visible(field: FormField) -> list[Widget]:
    return [
        widget
        for widget in field.widgets
        if widget.page
        and not whole(entry(widget.node, "/F")) & _HIDDEN
        and widget.shown[2] - widget.shown[0] >= MIN_WIDTH
        and widget.shown[3] - widget.shown[1] >= MIN_HEIGHT
    ]


def _new_field(file: File, form: Form, placement: Placement) -> FormField:
    page = file.page(placement.page)
    rect = page.stored(placement.rect)
    name = next(name for n in count(1) if (name := f"Signature{n}") not in form.fields)
    reference = file.add(
        {
            "/Type": "/Annot",
            "/Subtype": "/Widget",
            "/FT": "/Sig",
            "/T": Text(name),
            "/F": _PRINTED_AND_LOCKED,
            "/P": file.reference(page.node),
            "/Rect": rect,
        }
    )
    file.append(page.node, "/Annots", reference)
    file.append(file.root["/AcroForm"], "/Fields", reference)
    node = reference.get_object()
    return FormField(name, [node], {}, [Widget(node, page, rect)])


def _drawing(file: File, font: Font, widget: Widget, job: Stamp, when: datetime) -> Any:
    assert widget.page
    turn = entry(widget.node, "/MK", "/R")
    rotation = widget.page.rotation if turn is None else right_angle(turn)
    x0, y0, x1, y1 = widget.rect
    width, height = (y1 - y0, x1 - x0) if rotation % 180 else (x1 - x0, y1 - y0)
    note = f"Signed electronically {when:%Y-%m-%d %H:%M:%S} UTC · SHA-256 {job.sha256[:12]}"
    name, room = tidy(job.name), width - 6
    small = min(height * 0.24, 8, room / font.width(note))
    large = min(height * 0.5, 22, room / (font.width(name) or 1))
    rule = (height - large - small * 1.4) / 2 + small * 1.3
    commands = (
        f"0.05 0.14 0.45 rg {font.show(name, 3, rule + large * 0.28, large)}"
        f"0.05 0.14 0.45 RG 0.4 w {operands(3, rule)} m {operands(width - 3, rule)} l S\n"
        f"0.2 g {font.show(note, 3, rule - small * 1.05, small)}"
    )
    return file.add_drawing(commands, (width, height), rotation, font.resources)
