"""Real PDFs, filled and signed, as Poppler sees them."""

import json

import pytest

from tests.data import ROOT, public_data
from tests.workers.pdf import poppler
from workers.pdf.shapes import AddText, SetField, Spot

INDEX = ROOT / "pdf" / "index.jsonl"
FILES = [json.loads(line) for line in INDEX.read_text().splitlines()] if INDEX.exists() else []


def new_value(field, number):
    if field.field_type == "text":
        return f"{number}Жé"[: field.max_length]
    if field.field_type == "checkbox":
        return field.options[0]
    others = [option for option in field.options if option != field.value]
    return others[0]


@pytest.mark.parametrize("facts", FILES or [{"file": "index.jsonl"}], ids=lambda f: f["file"])
def test_every_field_shows_its_value_and_every_signature_is_intact(desk, facts):
    original, password = public_data(f"pdf/{facts['file']}").read_bytes(), facts["password"] or ""
    report = desk.open(original, password)
    assert len(report.page_sizes) == facts["pages"]
    assert len(report.fields) == sum(facts["fields"].values())
    assert len(report.signatures) == facts["signed_fields"]
    free = [field for field in report.fields if not field.read_only]
    fillable = [field for field in free if field.field_type not in ("signature", "unknown")]
    assert all(field.label or field.option_labels for field in fillable)
    values = {field.name: new_value(field, n) for n, field in enumerate(fillable)}
    notes = [AddText(page + 1, 20, 20, "Ωμέγα") for page in range(facts["pages"])]
    boxes = [SetField(f.name, "/Off") for f in fillable if f.field_type == "checkbox"]
    unticked = desk.edit(*notes, *boxes).content
    edited = desk.edit(*(SetField(*pair) for pair in values.items()))
    assert {f.name: f.value for f in edited.fields if f.name in values} == values
    signed = desk.sign(next((Spot(f.name) for f in free if f.field_type == "signature"), None))

    assert signed.startswith(original)
    found = poppler.signatures(signed, password)
    assert [signature["intact"] for signature in found] == [True] * (facts["signed_fields"] + 1)
    assert found[-1]["whole"]
    text = poppler.text(signed, password).replace(" ", "")
    assert text.count("Ωμέγα") == facts["pages"]
    assert all(values[f.name] in text for f in fillable if f.field_type == "text")
    for page in {field.page for field in fillable}:
        before, after = (poppler.picture(file, page, password) for file in (unticked, signed))
        for field in fillable:
            if field.page == page and field.field_type != "radio":
                assert poppler.changed(before, after, field.rect), field.name
