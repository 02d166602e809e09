"""Scripts that need another font, run right to left or join their letters."""

import re

import pytest
from fontTools.ttLib import TTFont

from tests.workers.pdf import poppler
from tests.workers.pdf.samples import application, pdf
from workers.pdf import typefaces
from workers.pdf.shapes import AddText, Spot
from workers.pdf.shaping import shape
from workers.pdf.typefaces import BUILT_IN


def require_font(text):
    if not all(typefaces.first_with(c, BUILT_IN) for c in text):
        pytest.skip("missing fonts: fonts-noto-core and fonts-noto-cjk")


def glyphs(text):
    require_font(text)
    return [glyph.id for cluster in shape(text, BUILT_IN) for glyph in cluster.glyphs]


def text_of(content):
    return re.sub("[\u202a-\u202e]", "", poppler.text(content))


@pytest.mark.parametrize("name", ["王伟", "渡邊さくら", "김민준", "محمد", "שרה", "अर्जुन"])
def test_a_name_signs_and_can_be_read_back(desk, name):
    require_font(name)
    desk.open(application())
    signed = desk.sign(Spot("sign here"), name)
    assert poppler.signatures(signed)[0]["intact"]
    assert name in text_of(signed)
    assert len(signed) < len(application()) + 200_000


@pytest.mark.parametrize("word", ["王小明", "عبدالرحمن"])
def test_the_embedded_glyphs_are_drawn_as_wide_as_they_were_measured(desk, word):
    require_font(word)
    desk.open(pdf())
    content = desk.edit(AddText(1, 20, 100, word, 20)).content
    left, _, right, _ = poppler.changed(poppler.picture(pdf()), poppler.picture(content))
    width = sum(glyph.advance for one in shape(word, BUILT_IN) for glyph in one.glyphs) / 50
    assert (left, right) == pytest.approx((20, 20 + width), abs=3)


def test_arabic_letters_join_unless_a_non_joiner_parts_them():
    alone = glyphs("م")
    assert len(set(glyphs("ممم") + alone)) == 4
    assert glyphs("م\u200cم") == alone * 2


def test_a_mixed_line_is_put_in_the_order_of_reading():
    line = "Dr שרה לוי 12, Paris"
    require_font(line)
    assert "".join(one.text for one in shape(line, BUILT_IN)) == "Dr 12 יול הרש, Paris"


def test_a_han_character_takes_the_form_of_its_neighbours_country():
    assert glyphs("直伟")[0] != glyphs("直さ")[0]


def test_a_name_cannot_be_made_to_read_backwards(desk):
    desk.open(application())
    assert "Ada Lovelace" in poppler.text(desk.sign(name="Ada \u202eLovelace\u2069"))


def test_an_installed_font_is_used_only_if_it_is_sound_and_may_be_embedded(tmp_path, monkeypatch):
    def font_with_a_han_character(name, embedding):
        font = TTFont(BUILT_IN)
        for table in font["cmap"].tables:
            table.cmap[ord("漢")] = "A"
        font["OS/2"].fsType = embedding
        font.save(tmp_path / name)
        return tmp_path / name

    (tmp_path / "a.ttf").write_bytes(b"not a font")
    (tmp_path / "b.ttf").symlink_to("nowhere")
    font_with_a_han_character("c.ttf", 2)
    allowed = font_with_a_han_character("d.ttf", 0)
    monkeypatch.setattr(typefaces, "_FOLDERS", [str(tmp_path)])
    monkeypatch.setattr(typefaces, "_installed", typefaces._installed.__wrapped__)
    assert typefaces.first_with("漢", BUILT_IN) == allowed
    assert typefaces.first_with("字", BUILT_IN) is None
