"""Writes the reference pages from the declarations: python -m mailpane.reference FOLDER"""

import json
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from typer.main import get_command

from api.mcp.schemas import Schema, inlined
from api.tool import TOOLS, Access, Tool
from index.clock import DAY
from index.triage import ranking
from mailpane.cli import app
from mailpane.environment import PREFIX
from mailpane.settings import CONFIG_FILE, Settings

_GENERATED = "<!-- Written by `make docs`. Change the source, not this file. -->"

_TOOLS_OPENING = """\
Each tool is `POST /api/v1/services/NAME` ([REST](rest.md)), an MCP tool
([clients](../guide/mcp-clients.md)) and `mailpane call NAME` ([commands](commands.md)), with the
same arguments and result. `/openapi.json` has the full schemas.

A read-only key may call the tools marked *read*. A *write* needs an `Idempotency-Key` header on
REST. A *link* tool is closed to read-only keys, but safe to repeat. In a result, `?` marks what
can be null.

Without `inbox`, a list covers all inboxes, and an id finds its own. With several inboxes, a new
draft or a disconnect must name one."""

_SETTINGS_OPENING = f"""\
Put `{PREFIX}` before each name. A setting is taken from the first of these that has it:

1. the environment;
2. `.env` in the working folder;
3. `{CONFIG_FILE}` in the data folder, where the prefix is left out: `backfill_days = 365`.

A blank value counts as unset. The process that owns the data folder reads the settings when it
starts. `mailpane demo` reads none."""

_WEIGHTS_OPENING = f"""\
A message's [score](../internals/ranking.md) adds up these points. Those that fade are multiplied
by max({ranking.FADE_FLOOR}, 1 − age / {ranking.FADE_SPAN // DAY} days). Recent mail also gets \
{ranking.RECENCY} × max(0, 1 − age / {ranking.RECENCY_SPAN // DAY} days).
A sender's rate is (answered + 0.3) / (received + 3), so a stranger starts at 10%."""


def pages() -> dict[str, str]:
    import_module("api.tools")
    return {
        "tools.md": tools_page(TOOLS),
        "settings.md": settings_page(),
        "commands.md": commands_page(),
        "weights.md": weights_page(),
    }


def weights_page() -> str:
    lines = ["# Weights", "", _GENERATED, "", _WEIGHTS_OPENING, ""]
    lines += _head("Reason", "Points", "Fades", "When")
    for points, reason, when, fades in ranking.WEIGHTS.values():
        lines.append(_row(reason, f"{points:g}", "yes" if fades else "no", when))
    return "\n".join(lines) + "\n"


def commands_page() -> str:
    lines = ["# Commands", "", _GENERATED, *_commands(get_command(app), "mailpane")]
    return "\n".join(lines) + "\n"


def _commands(command: Any, name: str) -> Iterator[str]:
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")
    if not hasattr(command, "commands"):
        yield from ("", f"## {name}", "", command.help)
        yield from ("", *_head("Argument", "Default", "Meaning")) if command.params else ()
        for one in command.params:
            is_option = one.param_type_name == "option"
            names = ", ".join([*one.opts, *one.secondary_opts]) if is_option else one.name.upper()
            default = "" if one.default in (None, False, "") else f"`{one.default}`"
            yield _row(f"`{names}`", "required" if one.required else default, one.help or "")


def settings_page() -> str:
    lines = ["# Settings", "", _GENERATED, "", _SETTINGS_OPENING, ""]
    lines += _head("Name", "Default", "Meaning")
    for name, field in Settings.model_fields.items():
        default = field.title or ("" if field.default is None else f"`{field.default}`")
        lines.append(_row(f"`{name.upper()}`", default, field.description or ""))
    return "\n".join(lines) + "\n"


def tools_page(tools: Mapping[str, Tool]) -> str:
    ordered = sorted(tools.values(), key=lambda tool: tool.name)
    lines = ["# Tools", "", _GENERATED, "", _TOOLS_OPENING, "", *_head("Toolset", "Tools")]
    for toolset in sorted({tool.toolset for tool in ordered}):
        links = (f"[{t.name}](#{t.name})" for t in ordered if t.toolset == toolset)
        lines.append(_row(toolset, ", ".join(links)))
    for tool in ordered:
        lines += _section(tool)
    return "\n".join(lines) + "\n"


def _section(tool: Tool) -> Iterator[str]:
    marks = [Access(tool.access).value]
    marks += ["admin"] * tool.admin + ["sends"] * tool.sends
    marks += ["not on MCP"] * (not tool.on_mcp)
    marks += ["destructive"] * tool.destructive + ["for views only on MCP"] * tool.app_only
    yield from ("", f"## {tool.name}", "", f"*{', '.join(marks)}*", "", tool.description, "")
    request = inlined(tool.request, "validation")
    if fields := request.get("properties"):
        yield from _head("Argument", "Type", "Default", "Meaning")
        for name, field in fields.items():
            default = "required" if name in request.get("required", ()) else _default(field)
            kind = f"`{_shape(field).removesuffix('?')}`"
            yield _row(f"`{name}`", kind, default, field.get("description", ""))
        yield ""
    yield f"Result: `{_shape(inlined(tool.result, 'serialization'))}`"


def _default(field: Schema) -> str:
    return "" if field.get("default") is None else f"`{json.dumps(field['default'])}`"


def _shape(schema: Schema) -> str:
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        shapes = [_shape(choice) for choice in choices if choice.get("type") != "null"]
        return " or ".join(shapes) + "?" * (len(shapes) < len(choices))
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return " | ".join(map(_literal, values))
    if "items" in schema:
        return f"[{_shape(schema['items'])}]"
    if "properties" in schema:
        return "{" + ", ".join(_field(*field) for field in schema["properties"].items()) + "}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"{{string: {_shape(schema['additionalProperties'])}}}"
    kind: str = schema.get("format") or schema.get("type", "any")
    if "minimum" in schema and "maximum" in schema:
        return f"{kind} {schema['minimum']}..{schema['maximum']}"
    return kind


def _field(name: str, schema: Schema) -> str:
    shape = _shape(schema)
    return (
        name + shape.removeprefix("string")
        if shape in ("string", "string?")
        else f"{name}: {shape}"
    )


def _literal(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _head(*headings: str) -> list[str]:
    return [_row(*headings), "|" + "---|" * len(headings)]


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    for file_name, text in pages().items():
        Path(sys.argv[1], file_name).write_text(text, "utf-8")
