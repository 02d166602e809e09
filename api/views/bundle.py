"""Joins a view's modules and styles into one document, as a host's sandbox can load nothing else.

A module imports with `import { a, b } from "./name.js"`, and exports with `export` before a
`function`, `class` or `const`. The stylesheet of the same name comes along with it.
"""

import json
import re
from collections.abc import Mapping
from functools import cache
from graphlib import TopologicalSorter
from html import escape
from pathlib import Path
from typing import NamedTuple

from api.views.catalogue import View

CLIENT = Path(__file__).parent / "client"

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.M)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.M)
_COMMENT_OR_INDENT = re.compile(r"^\s*(?:/\*(?s:.*?)\*/|//.*)|^\s+", re.M)


class Bundle(NamedTuple):
    style: str
    script: str
    frame_script: str
    """It runs in the frame around a message's HTML."""


@cache
def bundle_of(entry: str) -> Bundle:
    needs: dict[str, list[str]] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) not in needs:
            needs[name] = [module for _, module in _IMPORT.findall(_read(CLIENT / f"{name}.js"))]
            waiting += needs[name]
    order = list(TopologicalSorter(needs).static_order())
    sheets = [CLIENT.parent / "theme.css", *(CLIENT / f"{name}.css" for name in order)]
    return Bundle(
        style="".join(_read(sheet) for sheet in sheets if sheet.exists()),
        script="".join(map(_scoped, order)),
        frame_script=_read(CLIENT / "inside_frame.js"),
    )


@cache
def quoted_names() -> frozenset[str]:
    """The names that stand in quotes in any module. A view calls no tool that is not among them."""
    sources = "".join(map(_read, CLIENT.glob("*.js")))
    return frozenset(re.findall(r'"(\w+)"', sources))


def document(view: View, facts: Mapping[str, object]) -> str:
    """`facts` reach the script as `boot`."""
    bundle = bundle_of(view.entry)
    boot = json.dumps({"view": view.name, "frameScript": bundle.frame_script, **facts})
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{view.title} · Mailpane</title><link rel="icon" href="data:,">'
        f'<style>{bundle.style}</style></head><body data-boot="{escape(boot)}">'
        "<noscript>Mailpane's inbox needs JavaScript.</noscript>"
        f'<script type="module">{bundle.script}</script></body></html>'
    )


def _scoped(name: str) -> str:
    source = _IMPORT.sub(r"const \1 = $\2;", _read(CLIENT / f"{name}.js"))
    exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", source)
    return f"const ${name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def _read(path: Path) -> str:
    return _COMMENT_OR_INDENT.sub("", path.read_text(encoding="utf-8"))
