import re
from pathlib import Path

import pytest
from typer.main import get_command

from api.envelope import CODES
from mailpane.cli import app
from mailpane.reference import pages
from mailpane.settings import Settings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


@pytest.mark.parametrize("name", ["tools.md", "settings.md"])
def test_a_generated_page_is_current(name):
    assert (DOCS / name).read_text("utf-8") == pages()[name], "Run `make docs`."


def test_every_setting_is_explained():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_every_error_code_is_documented():
    text = (DOCS / "api.md").read_text("utf-8")
    assert [code for code in CODES.values() if f"`{code}`" not in text] == []


def test_every_command_and_flag_is_documented():
    def words(group, prefix):
        for name, command in group.commands.items():
            yield f"{prefix} {name}"
            yield from (p.opts[0] for p in command.params if p.param_type_name == "option")
            if hasattr(command, "commands"):
                yield from words(command, f"{prefix} {name}")

    text = (DOCS / "command-line.md").read_text("utf-8")
    assert [word for word in words(get_command(app), "mailpane") if word not in text] == []


def test_links_between_pages_lead_somewhere():
    broken = [
        (page.name, target)
        for page in [ROOT / "README.md", *DOCS.glob("*.md")]
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []
