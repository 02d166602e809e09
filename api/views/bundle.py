"""Joins a view's modules and styles into one document, as a host's sandbox can load nothing else.

A module imports with `import { a, b } from "../folder/name.js"`, and exports with `export` before
a `function`, `class` or `const`. The stylesheet of the same name comes along with it.
"""

import base64
import gzip
import json
import re
from collections.abc import Mapping
from functools import cache
from graphlib import TopologicalSorter
from html import escape
from pathlib import Path
from typing import NamedTuple

from api.views.catalogue import View

CLIENT = Path(__file__).resolve().parent / "client"

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([\w./]+)";$', re.M)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.M)
_COMMENT_OR_INDENT = re.compile(r"^\s*(?:/\*(?s:.*?)\*/|//.*)|^\s+", re.M)

UNPACK = _COMMENT_OR_INDENT.sub("", (CLIENT / "host/unpack.js").read_text(encoding="utf-8"))
"""A view has to stay under 150 KB, so its script travels gzipped, and this one starts it."""


class Bundle(NamedTuple):
    style: str
    script: str
    packed_script: str
    frame_script: str
    """It runs in the frame around a message's HTML."""


@cache
def bundle_of(entry: str) -> Bundle:
    imports: dict[Path, list[Path]] = {}
    waiting = [CLIENT / entry]
    while waiting:
        if (module := waiting.pop()) not in imports:
            imports[module] = [_target(module, line) for line in _IMPORT.finditer(_read(module))]
            waiting += imports[module]
    order = list(TopologicalSorter(imports).static_order())
    sheets = [CLIENT.parent / "theme.css", *(module.with_suffix(".css") for module in order)]
    script = "".join(map(_scoped, order))
    return Bundle(
        style="".join(_read(sheet) for sheet in sheets if sheet.exists()),
        script=script,
        packed_script=base64.b64encode(gzip.compress(script.encode(), mtime=0)).decode(),
        frame_script=_read(CLIENT / "reader/frame_script.js"),
    )


@cache
def quoted_names() -> frozenset[str]:
    """The names that are quoted in any module. A view calls no tool that is not among them."""
    sources = "".join(map(_read, CLIENT.rglob("*.js")))
    return frozenset(re.findall(r'"(\w+)"', sources))


def document(view: View, facts: Mapping[str, object]) -> str:
    """`facts` reach the script as `boot`."""
    bundle = bundle_of(view.entry)
    boot = json.dumps({"view": view.name, "frameScript": bundle.frame_script, **facts})
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{view.title} · Mailpane</title><link rel="icon" href="data:,">'
        f'<style>{bundle.style}</style></head><body data-boot="{escape(boot)}" '
        f'data-script="{bundle.packed_script}">'
        "<noscript>Mailpane's inbox needs JavaScript.</noscript>"
        f'<script type="module">{UNPACK}</script></body></html>'
    )


def _scoped(module: Path) -> str:
    """The module as a function call, whose result holds its exports."""
    source = _IMPORT.sub(
        lambda line: f"const {line[1]} = {_variable(_target(module, line))};", _read(module)
    )
    exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", source)
    return f"const {_variable(module)} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def _target(module: Path, import_line: re.Match[str]) -> Path:
    return (module.parent / import_line[2]).resolve()


def _variable(module: Path) -> str:
    return f"${module.parent.name}_{module.stem}"


def _read(path: Path) -> str:
    return _COMMENT_OR_INDENT.sub("", path.read_text(encoding="utf-8"))
