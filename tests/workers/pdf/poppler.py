"""What Poppler, which shares no code with us, makes of a PDF."""

import html
import re
import subprocess
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageChops

from tests.programs import require_program


def _run(program, content, options, password, after=()):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.pdf")
        path.write_bytes(content)
        unlock = ["-upw", password] if password else []
        command = [require_program(program), *options, *unlock, path, *after]
        return subprocess.run(command, capture_output=True, timeout=120).stdout


def text(content, password=""):
    return " ".join(_run("pdftotext", content, ["-raw"], password, ["-"]).decode().split())


def word_boxes(content):
    """Each word's left, top, right and bottom, from the top left of the page as it is shown."""
    page = _run("pdftotext", content, ["-bbox", "-cropbox"], "", ["-"]).decode()
    found = re.findall(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', page)
    return {html.unescape(word): tuple(map(float, box)) for *box, word in found}


def picture(content, page=1, password=""):
    """At two pixels a point."""
    options = ["-r", "144", "-cropbox", "-f", str(page), "-l", str(page)]
    return Image.open(BytesIO(_run("pdftoppm", content, options, password)))


def changed(before, after, rect=None):
    """The box in which two pictures differ, in points from the bottom left, or None."""
    difference = ImageChops.difference(before, after)
    height = before.height / 2
    if rect:
        x0, y0, x1, y1 = rect
        return difference.crop((x0 * 2, (height - y1) * 2, x1 * 2, (height - y0) * 2)).getbbox()
    box = difference.getbbox()
    return box and (box[0] / 2, height - box[3] / 2, box[2] / 2, height - box[1] / 2)


def signatures(content, password=""):
    report = _run("pdfsig", content, ["-nocert"], password).decode()
    return [
        {
            "intact": "Signature is Valid" in part,
            "whole": "- Total document signed" in part,
            "signer": re.search("Common Name: (.*)", part)[1],
            "pades": "ETSI.CAdES.detached" in part,
        }
        for part in report.split("Signature #")[1:]
        if "not signed" not in part
    ]
