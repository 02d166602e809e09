"""Small office files, each with the fee 480 in a table."""

import zipfile
from datetime import date
from io import BytesIO

from odfdo import Document, DrawPage, Frame, Header, Paragraph, Table
from pptx import Presentation
from xlsxwriter import Workbook

_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def zipped(members):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def docx(text="The terms"):
    def run(words, tag="t"):
        return f"<r><{tag}>{words}</{tag}></r>"

    changed = f"<del>{run('four', 'delText')}</del><ins>{run('five')}</ins>"
    cells = "".join(f"<tc><p>{run(cell)}</p></tc>" for cell in ("Fee", "480"))
    body = f"<p>{run(text)}</p><p>{changed}</p><tbl><tr>{cells}</tr></tbl>"
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"/>',
            "word/document.xml": f'<document xmlns="{_WORD}"><body>{body}</body></document>',
        }
    )


def xlsx():
    file = BytesIO()
    with Workbook(file) as book:
        sheet = book.add_worksheet("Costs")
        sheet.write_row(2, 1, ["Fee", 480, None, 0.1 + 0.2, "a | b"])
        sheet.write_datetime(3, 1, date(2026, 5, 4), book.add_format({"num_format": "d mmm yy"}))
        book.add_worksheet("Empty")
    return file.getvalue()


def pptx():
    deck, file = Presentation(), BytesIO()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "The terms", "Be brief"
    table = slide.shapes.add_table(1, 2, 0, 0, 100, 100).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Fee", "480"
    deck.save(file)
    return file.getvalue()


def open_document(kind):
    document, file, table = Document(kind), BytesIO(), Table("Costs")
    table.set_values([["Fee", 480]])
    document.body.clear()
    if kind == "presentation":
        page = DrawPage("one")
        page.append(Frame.text_frame("Fee 480"))
        document.body.append(page)
    else:
        heading = [Header(1, "The terms"), Paragraph("Two  spaces")] if kind == "text" else []
        for element in (*heading, table):
            document.body.append(element)
    document.save(file)
    return file.getvalue()
