import subprocess
from pathlib import Path


def test_the_modules_of_the_views_agree_with_their_jsdoc(node_modules):
    command = [node_modules / ".bin" / "tsc", "--project", Path(__file__).parent, "--listFiles"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
    assert "inbox/main.js" in checked.stdout


def test_the_modules_and_styles_are_formatted(node_modules):
    command = [node_modules / ".bin" / "prettier", "--print-width=100", "--check", "api/views"]
    checked = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
