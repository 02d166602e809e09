"""Small PDFs, written out object by object."""

from io import BytesIO


def pdf(*widgets, content="", page="", form="", root="", extra=(), fields=None):
    """One page of 400 by 300 points. Widgets are objects 5 and up, and `extra` follows them."""
    listed = " ".join(f"{n} 0 R" for n in range(5, 5 + len(widgets)))
    acroform = f"/AcroForm <</Fields [{listed if fields is None else fields}] {form}>>"
    font = "/Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>"
    objects = [
        f"<</Type /Catalog /Pages 2 0 R {acroform if widgets else ''} {root}>>",
        f"<</Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 400 300] /Resources <<{font}>>>>",
        f"<</Type /Page /Parent 2 0 R /Contents 4 0 R /Annots [{listed}] {page}>>",
        stream(content),
        *(f"<</Type /Annot /Subtype /Widget /F 4 /P 3 0 R {widget}>>" for widget in widgets),
        *extra,
    ]
    body, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size} /Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{table}{end}".encode("latin-1")


def stream(data):
    return f"<</Length {len(data)}>>\nstream\n{data}\nendstream"


def words(text, x, y):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n"


def text_field(name, rect="100 250 300 270", more=""):
    return f"/FT /Tx /T ({name}) /Rect [{rect}] /DA (/Helv 12 Tf 0 g) {more}"


def application():
    return pdf(
        text_field("f1"),
        text_field("f2", "100 220 300 240", "/TU (Town of birth)"),
        "/FT /Btn /T (c1) /Rect [100 190 114 204]",
        "/FT /Sig /T (sign here) /Rect [100 40 300 80]",
        content=words("Full name:", 40, 256) + words("I am over 18", 120, 193),
    )


def encrypted(content, password, algorithm="AES-256"):
    from pypdf import PdfWriter

    writer, output = PdfWriter(clone_from=BytesIO(content)), BytesIO()
    writer.encrypt(password, "the owner's", algorithm=algorithm)
    writer.write(output)
    return output.getvalue()


def signed_by_another(content, bundle, permits=None, locks=None):
    """Signed by pyHanko's own signer. `permits` makes it a certification."""
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import fields, signers

    lock = locks and fields.FieldMDPSpec(fields.FieldMDPAction.INCLUDE, locks)
    terms = signers.PdfSignatureMetadata(
        "theirs", certify=bool(permits), docmdp_permissions=permits and fields.MDPPerm(permits)
    )
    return signers.sign_pdf(
        IncrementalPdfFileWriter(BytesIO(content + b"\n")),
        terms,
        signers.SimpleSigner.load_pkcs12_data(bundle, []),
        new_field_spec=fields.SigFieldSpec("theirs", field_mdp_spec=lock),
    ).getvalue()
