import hashlib
import json
from dataclasses import replace
from io import BytesIO

import pytest
from pyhanko.pdf_utils.reader import PdfFileReader
from pypdf import PdfReader

from index.clock import DAY
from index.errors import Conflict, Forbidden, Invalid, Unavailable
from tests.workers.pdf import poppler
from tests.workers.pdf.samples import application, pdf, signed_by_another
from workers.pdf.shapes import AddText, SetField, Spot
from workers.pdf.signing import Intent, placement_of

FIELD, POINT = Spot("sign here"), Spot(x=30, y=100)
FILL, WRITE = SetField("f1", "Ada"), AddText(1, 20, 120, "Agreed")


def outcomes(desk):
    return [attempt.outcome for attempt in desk.documents.store.attempts(desk.user, desk.id)]


def test_a_signature_has_a_stamp_an_audit_record_and_a_seal(desk):
    desk.open(application())
    digest = hashlib.sha256(desk.edit(FILL).content).hexdigest()
    signed = desk.sign(FIELD, " Ζωή  Иванова ")
    assert poppler.signatures(signed) == [
        {"intact": True, "whole": True, "pades": True, "signer": "Mailpane at the operator's"}
    ]
    assert "Ζωή Иванова" in poppler.text(signed)
    assert f"UTC · SHA-256 {digest[:12]}" in poppler.text(signed)
    (attempt,) = desk.documents.store.attempts(desk.user, desk.id)
    inside = json.loads(
        PdfReader(BytesIO(signed)).get_fields()["sign here"]["/V"]["/MailpaneAudit"]
    )
    assert attempt.record == inside | {"signed_sha256": hashlib.sha256(signed).hexdigest()}
    assert (inside["document_sha256"], inside["channel"]) == (digest, "web")
    assert not poppler.signatures(signed.replace(b"Full name", b"Fake name"))[0]["intact"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_stamp_is_upright_and_moved_to_fit_on_the_page(desk, rotation):
    flat = pdf(page=f"/Rotate {rotation}")
    desk.open(flat)
    drawn = poppler.changed(poppler.picture(flat), poppler.picture(desk.sign(Spot(x=290, y=50))))
    assert drawn == pytest.approx(placement_of(desk.document).rect, abs=7)
    boxes = poppler.word_boxes(desk.document.content)
    assert boxes["Ada"][0] < boxes["Lovelace"][0] and boxes["Ada"][1] < boxes["UTC"][1]


def test_a_generated_certificate_is_kept(new_desk):
    certificates = set()
    for _ in range(2):
        desk = new_desk(pdf_certificate=None)
        desk.open(application())
        (signature,) = PdfFileReader(BytesIO(desk.sign())).embedded_signatures
        certificates.add(signature.signer_cert.sha256)
    assert len(certificates) == 1
    assert poppler.signatures(desk.document.content)[0]["signer"] == "Mailpane at mail.example.com"


def test_an_unusable_certificate_is_explained(new_desk, tmp_path):
    with pytest.raises(Unavailable, match="cannot be read"):
        new_desk(pdf_certificate=tmp_path / "absent").signing.seal()
    with pytest.raises(Unavailable, match="password is wrong"):
        new_desk(pdf_certificate_password="wrong").signing.seal()
    desk = new_desk()
    desk.clock.advance(9000 * DAY)
    with pytest.raises(Unavailable, match="valid only"):
        desk.signing.seal()


def test_a_document_is_frozen_while_it_waits_and_final_once_signed(desk):
    desk.open(application())
    desk.signing.request(desk.document, FIELD)
    assert placement_of(desk.signing.request(desk.document, POINT)).field_name == "sign here"
    for act in (lambda: desk.edit(FILL), lambda: desk.documents.export(desk.user, desk.id)):
        with pytest.raises(Conflict, match="waiting"):
            act()
    desk.signing.cancel(desk.document, "web", "browser")
    desk.edit(FILL)
    assert desk.documents.export(desk.user, desk.id)[1] == "form-filled.pdf"
    desk.sign()
    assert desk.documents.export(desk.user, desk.id)[1] == "form-signed.pdf"
    for act in (lambda: desk.edit(FILL), desk.sign):
        with pytest.raises(Conflict, match="signed"):
            act()
    assert outcomes(desk) == ["cancelled", "signed", "refused"]


def test_refused_attempts_are_recorded_and_leave_the_token_good_for_one_signature(desk):
    desk.open(application())
    stale = desk.signing.new_token(desk.signing.request(desk.document, FIELD))
    good = Intent("Ada", True, "app", "laptop", desk.signing.new_token(desk.document))
    wrong = [
        (Forbidden, {"token": stale}),
        (Forbidden, {"token": ""}),
        (Forbidden, {"channel": "rest"}),
        (Conflict, {"channel": "web", "version": 1}),
        (Invalid, {"consent": False}),
        (Invalid, {"typed_name": " . "}),
        (Invalid, {"typed_name": "Ada \U0010fffd"}),
    ]
    waiting = desk.document
    for refusal, change in wrong:
        with pytest.raises(refusal):
            desk.signing.sign(waiting, replace(good, **change))
    desk.signing.sign(waiting, good)
    with pytest.raises(Conflict):
        desk.signing.sign(waiting, good)
    assert outcomes(desk) == ["refused"] * len(wrong) + ["signed", "refused"]


@pytest.mark.parametrize(
    ("terms", "permitted"),
    [
        ({}, [FILL, WRITE, FIELD, POINT]),
        ({"locks": ["f1"]}, [WRITE, FIELD, POINT]),
        ({"permits": 3}, [FILL, WRITE, FIELD]),
        ({"permits": 2}, [FILL, FIELD]),
        ({"permits": 1}, []),
    ],
)
def test_a_change_needs_acknowledging_only_if_a_signature_forbids_it(
    desk, certificate, terms, permitted
):
    theirs = signed_by_another(application(), certificate.read_bytes(), **terms)
    for change in (FILL, WRITE, FIELD, POINT):
        assert desk.open(theirs).signatures == ["theirs"]
        act = desk.sign if isinstance(change, Spot) else desk.edit
        if change not in permitted:
            with pytest.raises(Conflict, match="acknowledge_signature_invalidation"):
                act(change)
        act(change, may_invalidate=change not in permitted)
        assert desk.document.content.startswith(theirs)


def test_a_validator_accepts_our_fill_and_signature_after_a_certification(desk, certificate):
    desk.open(signed_by_another(application(), certificate.read_bytes(), permits=2))
    desk.edit(f1="Жанна")
    signed = desk.sign(FIELD)
    assert [signature["intact"] for signature in poppler.signatures(signed)] == [True, True]
    certification = PdfFileReader(BytesIO(signed)).embedded_signatures[0]
    certification.compute_integrity_info()
    assert certification.summarise_integrity_info()["docmdp_ok"], certification.diff_result
