from types import SimpleNamespace

import pytest

from index.records import KnownMail
from ingest.archive import open_archive
from ingest.mime import header, read_body, read_headers


@pytest.fixture
def letter():
    """Makes a message. Keywords are headers, with _ for -; None leaves one out."""

    def make(name, body=None, *, day=1, sender="bo@example.org", **headers):
        fields = {
            "From": sender,
            "To": "ana@example.com",
            "Subject": name,
            "Date": f"{day} Mar 2024 10:00:00 +0000",
            "Message_ID": f"<{name.replace(' ', '.')}@example.org>",
        } | headers
        head = "".join(f"{k.replace('_', '-')}: {v}\n" for k, v in fields.items() if v is not None)
        return (
            f"{head}\n{body or f'About {name}, first line{chr(10)}and the second line'}\n".encode()
        )

    return make


@pytest.fixture
def mbox():
    def make(*messages, takeout=False):
        return b"".join(
            b"From %d@xxx Mon May 26 20:18:05 +0000 2025\n%s\n" % (1833215653612141880 + n, raw)
            if takeout
            else b"From bo@example.org Fri Mar  1 09:00:00 2024\n%s\n" % raw
            for n, raw in enumerate(messages)
        )

    return make


@pytest.fixture
def write(tmp_path):
    def make(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    return make


@pytest.fixture
def load(tmp_path, write):
    """Imports paths or file contents, on top of the result `after` if there is one."""

    def run(*sources, owner=("ana@example.com",), after=None):
        paths = [write(f"in{n}", s) if isinstance(s, bytes) else s for n, s in enumerate(sources)]
        held = after.mail if after else []
        known = (KnownMail(m.id, m.thread_id, m.received_ms, read_body(m.raw)) for m in held)
        with open_archive(paths, owner, scratch=tmp_path / "scratch") as archive:
            mail = list(archive.mail(known))
        names = {label.id: label.name for label in archive.labels}
        by_subject = {header(read_headers(m.raw), "subject"): m for m in mail}
        return SimpleNamespace(
            mail=mail,
            by_subject=by_subject,
            labels={key: {names[x] for x in m.labels} for key, m in by_subject.items()},
            threads=len({m.thread_id for m in mail}),
            notes=" ".join(archive.notes),
            archive=archive,
        )

    return run
