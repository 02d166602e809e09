import re
from pathlib import Path

import pytest

from api.envelope import CODES
from mailpane.reference import pages
from mailpane.settings import Settings

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference"
PAGES = [*ROOT.glob("*.md"), ROOT / "infra" / "README.md", *(ROOT / "docs").rglob("*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["tools.md", "settings.md", "commands.md", "weights.md"])
def test_a_generated_page_is_current(name):
    assert (REFERENCE / name).read_text("utf-8") == pages()[name], "Run `make docs`."


def test_every_setting_is_explained():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_every_error_code_is_documented():
    text = (REFERENCE / "rest.md").read_text("utf-8")
    assert [code for code in CODES.values() if f"`{code}`" not in text] == []


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_files_that_pages_name_exist():
    source = [
        path.relative_to(ROOT).as_posix()
        for top in "api workers ingest index tests".split()
        for path in (ROOT / top).rglob("*.py")
    ]
    named = {
        name for page in PAGES for name in re.findall(r"`([\w/]+\.py)`", page.read_text("utf-8"))
    }
    assert (
        named
        and [name for name in named if not any(f"/{path}".endswith(f"/{name}") for path in source)]
        == []
    )
