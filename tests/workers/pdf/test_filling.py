from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.transformPen import TransformPen
from fontTools.ttLib import TTFont
from pypdf import PdfReader

from index.errors import Invalid, Unavailable
from tests.workers.pdf import poppler
from tests.workers.pdf.samples import application, pdf, stream, text_field, words
from workers.pdf.shapes import AddText, SetField
from workers.pdf.typefaces import BUILT_IN

SCRIPTS = "Zoë Łukasz Жанна Ωμέγα"


def stored(content):
    return {
        name: field.get("/V") for name, field in PdfReader(BytesIO(content)).get_fields().items()
    }


def test_a_field_is_labelled_by_its_tooltip_or_the_words_beside_it(desk):
    labels = {field.name: field.label for field in desk.open(application()).fields}
    assert (labels["f1"], labels["f2"], labels["c1"]) == (
        "Full name",
        "Town of birth",
        "I am over 18",
    )


def test_three_scripts_are_stored_and_drawn_behind_the_original_bytes(desk):
    desk.open(application())
    content = desk.edit(AddText(1, 20, 120, "Привет κόσμε"), f1=SCRIPTS).content
    assert content.startswith(application())
    assert stored(content)["f1"] == SCRIPTS
    assert SCRIPTS in poppler.text(content)
    assert "Привет κόσμε" in poppler.text(content)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Zoe\u0308", "Zoë"),
        ("1\u202f000\u2011A\t", "1 000-A"),
        ("one\r\ntwo", "one two"),
        (r") Tj (\ /x", r") Tj (\ /x"),
    ],
)
def test_text_is_taken_as_people_paste_it_and_stays_text(desk, typed, kept):
    desk.open(application())
    content = desk.edit(f1=typed).content
    assert stored(content)["f1"] == kept
    assert kept in poppler.text(content)


@pytest.mark.parametrize("op", [SetField("f2", "a \U0010fffd"), AddText(1, 9, 9, "a \U0010fffd")])
def test_a_character_that_the_font_lacks_is_named_and_nothing_changes(desk, op):
    desk.open(application())
    with pytest.raises(Invalid, match=r"ops\[1\].*U\+10FFFD"):
        desk.edit(SetField("f1", "Ada"), op)
    assert desk.document.content == application()


def wide_opentype_font(path):
    """The letters of SCRIPTS, stretched, in PostScript outlines, unlike the built-in font."""
    source = TTFont(BUILT_IN)
    names = {ord(c): source.getBestCmap()[ord(c)] for c in SCRIPTS}
    glyphs, outlines, metrics = source.getGlyphSet(), {}, {}
    for name in dict.fromkeys([".notdef", *names.values()]):
        metrics[name] = tuple(round(n * 1.2) for n in source["hmtx"][name])
        pen = T2CharStringPen(metrics[name][0], glyphs)
        glyphs[name].draw(TransformPen(pen, (1.2, 0, 0, 1, 0, 0)))
        outlines[name] = pen.getCharString()
    font = FontBuilder(1000, isTTF=False)
    font.setupGlyphOrder(list(outlines))
    font.setupCharacterMap(names)
    font.setupCFF("Wide", {}, outlines, {})
    font.setupHorizontalMetrics(metrics)
    font.setupHorizontalHeader(ascent=1000, descent=-300)
    font.setupNameTable({"psName": "Wide"})
    font.setupPost()
    font.save(path)
    return path


def test_the_operator_can_name_another_font(new_desk, tmp_path):
    desk = new_desk(pdf_font=wide_opentype_font(tmp_path / "wide.otf"))
    desk.open(pdf())
    content = desk.edit(AddText(1, 20, 100, SCRIPTS, 20)).content
    assert b"+Wide" in content
    drawn = poppler.changed(poppler.picture(pdf()), poppler.picture(content))
    assert drawn[2] == pytest.approx(poppler.word_boxes(content)["Ωμέγα"][2], abs=2)
    desk = new_desk(pdf_font=tmp_path / "absent.ttf")
    desk.open(pdf())
    with pytest.raises(Unavailable, match="MAILPANE_PDF_FONT"):
        desk.edit(AddText(1, 20, 100, "a"))


def test_a_combed_field_puts_one_character_in_each_cell(desk):
    desk.open(pdf(text_field("id", "100 200 300 220", "/Ff 16777216 /MaxLen 5")))
    content = desk.edit(id="12-34 5").content
    assert stored(content)["id"] == "12345"
    boxes = poppler.word_boxes(content)
    middles = [(boxes[digit][0] + boxes[digit][2]) / 2 for digit in "12345"]
    assert middles == pytest.approx([120, 160, 200, 240, 280], abs=0.5)
    with pytest.raises(Invalid, match="at most 5 characters"):
        desk.edit(id="-12345")


@pytest.mark.parametrize(("flags", "count"), [(4096, 40), (0, 9)])
def test_long_text_wraps_or_shrinks_to_stay_whole_or_is_refused(desk, flags, count):
    desk.open(pdf(text_field("notes", "100 200 250 260", f"/Ff {flags}")))
    boxes = poppler.word_boxes(desk.edit(notes=" ".join(f"word{n}" for n in range(count))).content)
    assert len(boxes) == count
    assert all(
        x0 >= 100 and x1 <= 250 and y0 > 38 and y1 < 102 for x0, y0, x1, y1 in boxes.values()
    )
    with pytest.raises(Invalid, match="do not fit in 'notes'"):
        desk.edit(notes="word " * 900)


@pytest.mark.parametrize("yes", ["/Yes", "yes", " TRUE ", "x"])
def test_a_checkbox_with_no_look_of_its_own_is_ticked_and_cleared(desk, yes):
    desk.open(application())
    blank, ticked = poppler.picture(application()), desk.edit(c1=yes).content
    assert stored(ticked)["c1"] == "/Yes"
    assert poppler.changed(blank, poppler.picture(ticked), (100, 190, 114, 204))
    assert not poppler.changed(blank, poppler.picture(desk.edit(c1="no").content))


def test_a_tick_does_not_depend_on_a_font_that_the_viewer_may_lack(desk):
    look = stream("BT /Absent 9 Tf 2 2 Td (4) Tj ET").replace(
        "<<", "<</Subtype /Form /BBox [0 0 14 14] "
    )
    form = pdf(
        "/FT /Btn /T (c) /Rect [10 10 24 24] /AS /Off /AP <</N <</On 6 0 R>>>>", extra=[look]
    )
    desk.open(form)
    assert poppler.changed(poppler.picture(form), poppler.picture(desk.edit(c="/On").content))


def test_choosing_a_radio_button_clears_the_others(desk):
    kids = [
        f"/Parent 7 0 R /Rect [{x} 100 {x + 12} 112] /AP <</N <</{n} <<>>>>>>"
        for n, x in enumerate((50, 150))
    ]
    group = "<</FT /Btn /Ff 32768 /T (size) /Kids [5 0 R 6 0 R]>>"
    labels = words("Small", 66, 102) + words("Large", 166, 102)
    form = pdf(*kids, extra=[group], fields="7 0 R", content=labels)
    (field,) = desk.open(form).fields
    assert field.option_labels == {"/0": "Small", "/1": "Large"}
    desk.edit(size="/0")
    drawn = poppler.changed(poppler.picture(form), poppler.picture(desk.edit(size="1").content))
    assert 150 < drawn[0] < drawn[2] < 162
    with pytest.raises(Invalid, match="'/0', '/1', '/Off'"):
        desk.edit(size="yes")


def test_a_choice_stores_its_value_and_shows_its_words(desk):
    choice = "/FT /Ch /Opt [[(de) (Germany)] [(fr) (France)] (Peru)]"
    desk.open(
        pdf(
            f"{choice} /T (one) /Ff 131072 /Rect [10 250 200 270]",
            f"{choice} /T (many) /Ff 2097152 /Rect [10 100 200 200]",
        )
    )
    assert poppler.text(desk.edit(one="france").content).startswith("France")
    assert stored(desk.edit(many="Peru\r\nde").content) == {"one": "fr", "many": ["Peru", "de"]}
    with pytest.raises(Invalid, match="not an option"):
        desk.edit(one="Spain")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270, -90])
def test_text_lands_upright_where_asked_on_a_rotated_cropped_page(desk, rotation):
    flat = pdf(page=f"/Rotate {rotation} /CropBox [20 30 380 290]", content="2 0 0 -2 9 9 cm")
    assert desk.open(flat).page_sizes == [(260, 360) if rotation % 180 else (360, 260)]
    content = desk.edit(AddText(1, 50, 80, "LLLLLL", 20)).content
    drawn = poppler.changed(poppler.picture(flat), poppler.picture(content))
    assert drawn == pytest.approx((51.5, 80, 107.5, 93), abs=1.5)
    (line,) = desk.open(content).lines
    assert (line.x, line.y, line.text) == (50, 80, "LLLLLL")


def test_a_field_on_a_rotated_page_is_reported_and_drawn_as_shown(desk):
    form = pdf(text_field("a", "100 50 120 250", "/MK <</R 90>>"), page="/Rotate 90")
    assert desk.open(form).fields[0].rect == (50, 280, 250, 300)
    x0, y0, x1, y1 = poppler.changed(
        poppler.picture(form), poppler.picture(desk.edit(a="LLLLLLLL").content)
    )
    assert 50 < x0 < 55 < 90 < x1 and 280 < y0 < y1 < 300


def test_a_form_that_left_drawing_to_the_viewer_keeps_its_other_values(desk):
    other = text_field("b", "100 100 300 120", "/V (Earlier)")
    desk.open(pdf(text_field("a"), other, form="/NeedAppearances true"))
    content = desk.edit(a="Жанна").content
    assert "/NeedAppearances" not in PdfReader(BytesIO(content)).root_object["/AcroForm"]
    assert poppler.text(content) == "Жанна Earlier"


def test_a_hybrid_form_loses_its_xfa_and_keeps_the_labels_from_it(desk):
    template = (
        '<template xmlns="urn:x"><subform><field name="f1"><assist><speak>Your age</speak>'
        "</assist></field></subform></template>"
    )
    form = pdf(text_field("f1[0]"), form="/XFA [(template) 6 0 R]", extra=[stream(template)])
    report = desk.open(form)
    assert "XFA" in report.warnings[0]
    content = desk.edit(SetField("f1[0]", "36")).content
    assert "/XFA" not in PdfReader(BytesIO(content)).root_object["/AcroForm"]
    assert report.fields[0].label == desk.open(content).fields[0].label == "Your age"


def test_fields_that_are_unlisted_or_share_a_name_are_all_filled(desk):
    desk.open(pdf(text_field("a"), text_field("a", "100 100 300 120"), fields=""))
    assert poppler.text(desk.edit(a="twice").content) == "twice twice"


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        (SetField("f11", "a"), "Did you mean 'f1'"),
        (SetField("sign here", "Ada"), "Only the user can sign"),
        (AddText(2, 1, 1, "a"), "no page 2"),
        (AddText(1, 401, 1, "a"), "not on page 1"),
        (AddText(1, 390, 9, "far too long"), "off the right"),
        (AddText(1, 9, 9, " "), "no text"),
    ],
)
def test_a_wrong_edit_says_why(desk, op, reason):
    desk.open(application())
    with pytest.raises(Invalid, match=reason):
        desk.edit(op)


def test_edits_sent_side_by_side_are_all_kept(desk):
    desk.open(application())
    with ThreadPoolExecutor() as threads:
        list(
            threads.map(desk.edit, [SetField("f1", "a"), SetField("f2", "b"), SetField("c1", "x")])
        )
    assert list(stored(desk.document.content).values())[:3] == ["a", "b", "/Yes"]
