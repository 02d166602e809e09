"""What the child process does for each kind of job."""

from contextlib import closing
from io import BytesIO

import pypdfium2 as pdfium

from index.errors import Invalid, Refusal, TooLarge
from workers.pdf import filling, stamp, xfa
from workers.pdf.file import DAMAGED, File, locked, passwords_to_try
from workers.pdf.font import Font
from workers.pdf.form import Form
from workers.pdf.labels import describe
from workers.pdf.objects import entry
from workers.pdf.overlay import Overlay
from workers.pdf.shapes import (
    MAX_EDITED_BYTES,
    MAX_LINES,
    Edit,
    Job,
    Line,
    Open,
    Picture,
    Place,
    Placement,
    Read,
    Render,
    Report,
    SetField,
    Stamp,
    Unsealed,
    Viewing,
)
from workers.pdf.signatures import Modification, require_consent, signatures
from workers.pdf.viewing import Viewer


def run(job: Job) -> Report | list[Picture] | Placement | Unsealed:
    if isinstance(job, Open):
        return _open(job)
    content = job.source.content
    file = File(content, job.source.password)
    if isinstance(job, Render):
        with closing(Viewer(content, file.password)) as viewer:
            return _pictures(file, viewer, job.viewing)
    form = Form(file)
    match job:
        case Read():
            return _report(content, file, form, job.viewing, job.pages, job.first_line)
        case Edit():
            return _edit(file, form, job)
        case Place():
            return _place(file, form, job)
        case Stamp():
            font = Font(file, job.source.font)
            if not signatures(form):
                _take_over(file, form, font)
            return stamp.stamp(file, form, font, job)


def _open(job: Open) -> Report:
    def look(content: bytes) -> Report:
        file = File(content, job.source.password)
        form = Form(file)
        is_flat = all(field.kind in ("signature", "unknown") for field in form.fields.values())
        report = _report(content, file, form, job.viewing, [], first_line=0 if is_flat else None)
        report.warnings = _warnings(file, form)
        return report

    content = job.source.content
    if b"%PDF-" not in content[:1024]:
        raise Invalid("This file is not a PDF.")
    try:
        return look(content)
    except (Refusal, MemoryError):
        raise
    except Exception:
        content = _repaired(content, job.source.password)
    report = look(content)
    report.content = content
    report.warnings.append(
        "This file was damaged and has been rebuilt. Check its pages."
        + " Its signatures are no longer valid." * bool(report.signatures)
    )
    return report


def _repaired(content: bytes, password: str) -> bytes:
    """An update needs a sound table of objects to add to. PDFium can do without one.

    Its copy of an encrypted file keeps the encryption.
    """
    for attempt in passwords_to_try(password):
        try:
            document = pdfium.PdfDocument(content, attempt or None)
        except pdfium.PdfiumError as error:
            if error.err_code != pdfium.raw.FPDF_ERR_PASSWORD:
                raise
            continue
        with closing(document):
            output = BytesIO()
            document.save(output, flags=pdfium.raw.FPDF_NO_INCREMENTAL)
            return output.getvalue()
    raise locked(password)


def _warnings(file: File, form: Form) -> list[str]:
    warnings = []
    if xfa.is_dynamic(file, form):
        warnings.append(
            "This is a dynamic XFA form, which only Adobe's viewers show and fill. What is "
            "written here will not appear in them."
        )
    elif xfa.is_present(form):
        warnings.append(
            "This form also has an XFA copy. Filling removes it, so that every viewer shows the "
            "values. Its scripts do not run: fill in totals, and tick only one of a set of boxes."
        )
    if signatures(form):
        warnings.append(
            "This PDF is already signed. Its signatures were not verified. A change that they do "
            "not permit needs acknowledge_signature_invalidation."
        )
    if file.password:
        warnings.append("This PDF is encrypted. The exported file needs the same password.")
    return warnings


def _edit(file: File, form: Form, job: Edit) -> Report:
    font = Font(file, job.source.font)
    overlay = Overlay(file, font)
    signed = signatures(form)
    changes: list[tuple[Modification, str | None]] = []
    fills = any(isinstance(op, SetField) for op in job.ops)
    if fills and signed and xfa.is_present(form):
        changes.append((Modification.OTHER, None))
    if fills or not signed:
        _take_over(file, form, font)
    for number, op in enumerate(job.ops):
        try:
            if isinstance(op, SetField):
                field = form.find(op.name)
                filling.fill(file, font, field, op.value)
                changes.append((Modification.FILL, field.name))
            elif signed:
                overlay.annotate(op)
                changes.append((Modification.COMMENT, None))
            else:
                overlay.write(op)
        except Invalid as error:
            raise Invalid(f"ops[{number}]: {error} Nothing was changed.") from None
    broken = [s.name for s in signed if any(s.forbids(*change) for change in changes)]
    require_consent(broken, job.may_invalidate)
    overlay.finish()
    font.embed()
    content = file.save()
    if len(content) > MAX_EDITED_BYTES:
        raise TooLarge(f"Edits have grown this PDF past {MAX_EDITED_BYTES >> 20} MiB.")
    report = _report(content, file, form, job.viewing, [], first_line=None)
    report.content = content
    report.warnings = [f"The signature in {name!r} is no longer valid." for name in broken]
    return report


def _take_over(file: File, form: Form, font: Font) -> None:
    """Remove what would make a viewer show something other than what we drew."""
    if xfa.is_dynamic(file, form):
        return
    if xfa.is_present(form):
        xfa.remove(file, form)
    if not signatures(form):
        # Adobe's grant of extra Reader features ends with any outside change, and Reader warns.
        file.drop(entry(file.root, "/Perms"), "/UR", "/UR3")
    filling.settle(file, font, form)


def _place(file: File, form: Form, job: Place) -> Placement:
    placement = stamp.place(file, form, job.spot)
    change = Modification.FILL if placement.field_name else Modification.NEW_FIELD
    broken = [s.name for s in signatures(form) if s.forbids(change, placement.field_name)]
    require_consent(broken, job.may_invalidate)
    placement.invalidates = broken
    return placement


def _report(
    content: bytes,
    file: File,
    form: Form,
    viewing: Viewing,
    pages: list[int],
    first_line: int | None,
) -> Report:
    signed = signatures(form)
    fixed = {
        name for name in form.fields if any(s.forbids(Modification.FILL, name) for s in signed)
    }
    chosen = [file.page(number) for number in dict.fromkeys(pages)] or file.pages
    with closing(Viewer(content, file.password)) as viewer:
        if len(viewer) != len(file.pages) or not file.pages:
            raise ValueError(DAMAGED)
        pictures = _pictures(file, viewer, viewing)
        lines: list[Line] = []
        end = (first_line or 0) + MAX_LINES
        for page in () if first_line is None else chosen:
            lines += [
                Line(page.number, round(run.x, 1), round(run.y, 1), run.text[:1000])
                for run in viewer.runs(page)
                if run.text.strip(". ") or len(run.text) > 3
            ]
            if len(lines) > end:
                break
        return Report(
            page_sizes=[(round(p.size[0], 2), round(p.size[1], 2)) for p in file.pages],
            fields=describe(form, viewer, fixed, pages),
            lines=lines[first_line:end],
            lines_cut=len(lines) > end,
            pictures=pictures,
            signatures=[signature.name for signature in signed],
            warnings=[],
        )


def _pictures(file: File, viewer: Viewer, viewing: Viewing) -> list[Picture]:
    pages = [file.page(number) for number in dict.fromkeys(viewing.render_pages)]
    return viewer.pictures(pages, viewing.picture_bytes)
