import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.mailpane.commands.shell import ROOT, Shell, read_demo, write_mbox


def test_the_wheel_runs_the_demo_and_an_import_outside_the_checkout(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True)

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # The libraries are borrowed. A folder named in a .pth file has its own .pth files skipped,
    # so the editable install of the checkout stays out of reach.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    assert str(ROOT) not in run(
        python, "-I", "-c", "import sys; print(*sys.path, sep='\\n')"
    ).stdout.split("\n")

    with Shell(tmp_path, [environment / "bin" / "mailpane"]) as shell:
        del shell.env["PYTHONPATH"]
        write_mbox(tmp_path / "a.mbox", "Hello")
        assert "1 message added" in shell.run("import", "a.mbox")
        _, call = read_demo(shell.start("demo", "--port", 0))
        assert call("show_inbox")["total"] > 0
