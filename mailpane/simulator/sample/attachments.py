"""Small files that real viewers open."""

import struct
import zlib
from datetime import datetime, timedelta
from functools import cache


def pdf(title: str) -> bytes:
    text = title.encode("cp1252", "replace").hex().encode()
    page = b"BT /F1 18 Tf 72 760 Td <%s> Tj ET" % text
    objects = (
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R"
        b"/Resources<</Font<</F1 5 0 R>>>>>>",
        b"<</Length %d>>\nstream\n%s\nendstream" % (len(page), page),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    )
    file, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return file + table + b"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(file)


@cache
def bar_chart() -> bytes:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    bars = (34, 48, 41, 66, 72, 95, 88, 112)
    rows = b"".join(
        b"\0" + b"".join(b"\0" * 5 + bytes([bar >= y]) * 30 + b"\0" * 5 for bar in bars)
        for y in range(120, 0, -1)
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (
            chunk(b"IHDR" + struct.pack(">IIBBBBB", 320, 120, 8, 3, 0, 0, 0)),
            chunk(b"PLTE" + bytes.fromhex("f6f8fa2f6fb0")),
            chunk(b"IDAT" + zlib.compress(rows)),
            chunk(b"IEND"),
        )
    )


def csv(seed: int) -> bytes:
    rows = (
        f"{region},{seed % (311 + 2 * n) + 40},{seed % (90_001 + 2 * n) + 5000}\r\n"
        for n, region in enumerate(("North", "South", "East", "West", "Online"))
    )
    return ("region,orders,amount\r\n" + "".join(rows)).encode()


def invitation(title: str, start: datetime, organiser: str, guest: str, uid: str) -> bytes:
    stamp = "%Y%m%dT%H%M%SZ"
    return (
        "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Mailpane//Sample//EN\r\nMETHOD:REQUEST\r\n"
        f"BEGIN:VEVENT\r\nUID:{uid}\r\nDTSTAMP:{start - timedelta(days=7):{stamp}}\r\n"
        f"DTSTART:{start:{stamp}}\r\nDTEND:{start + timedelta(minutes=45):{stamp}}\r\n"
        f"SUMMARY:{title}\r\nORGANIZER:mailto:{organiser}\r\n"
        f"ATTENDEE;RSVP=TRUE:mailto:{guest}\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
    ).encode()
