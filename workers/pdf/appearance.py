"""Draws a widget with its value, since many viewers show only what the file has drawn."""

import math
import re
from typing import Any

from pyhanko.pdf_utils.generic import StreamObject

from index.errors import Invalid
from workers.pdf.embedded_font import CAPITAL
from workers.pdf.file import File, right_angle
from workers.pdf.font import LEADING, Font, tidy
from workers.pdf.form import OFF, Flag, FormField, Widget
from workers.pdf.objects import box, entry, numbers, operands, text, whole
from workers.pdf.shapes import Box

MIN_SIZE = 4.0
AUTO_SIZE = 12.0
_NUMBER = r"(?<![\w/.])\d{0,4}\.?\d{1,12}"
_SIZE = re.compile(rf"({_NUMBER})\s+Tf")
_COLOUR = re.compile(rf"((?:{_NUMBER}\s+){{1,4}})(?:g|rg|k)\b")
_TEXT = re.compile(rb"\bBT\b.{0,2000}?\bET\b", re.DOTALL)
_KEPT_OF_LOOK = ("/Type", "/Subtype", "/BBox", "/Matrix", "/Resources")
_PAINTS = {1: "g", 3: "rg", 4: "k"}


class Appearance:
    def __init__(self, file: File, font: Font, field: FormField, widget: Widget) -> None:
        self._file, self._font, self._field, self._widget = file, font, field, widget
        node = widget.node
        self._rotation = right_angle(entry(node, "/MK", "/R"))
        x0, y0, x1, y1 = widget.rect
        sides = (x1 - x0, y1 - y0)
        self._width, self._height = sides[::-1] if self._rotation % 180 else sides
        self._edge = _paint(numbers(entry(node, "/MK", "/BC"))).upper()
        self._border = float(entry(node, "/BS", "/W", default=1)) if self._edge else 0.0
        self._room = self._width - 2 * self._border - 4
        self._headroom = self._height - 2 * self._border
        style = text(entry(node, "/DA") or field.entries.get("/DA"))[:500]
        self._size = float((_SIZE.findall(style) or [0])[-1])
        colours = _COLOUR.findall(style)
        self._ink = _paint([float(n) for n in colours[-1].split()] if colours else []) or "0 g"
        self._alignment = min(2, max(0, whole(entry(node, "/Q", default=field.entries.get("/Q")))))

    def draw_value(self) -> None:
        field = self._field
        value = field.value or ""
        if self._room <= 0 or self._headroom <= 0:
            return
        if field.kind == "choice" and not field.has(Flag.COMBO):
            self._set(self._list(value.split("\n")))
            return
        value = tidy(dict(field.choices).get(value, value))
        if field.has(Flag.PASSWORD):
            value = "*" * len(value)
        self._font.require(value)
        if not value:
            self._set("")
        elif field.kind == "text" and field.has(Flag.MULTILINE):
            self._set(self._paragraphs(value))
        elif field.kind == "text" and field.has(Flag.COMB) and field.max_length:
            self._set(self._comb(value.replace("\n", " "), field.max_length))
        else:
            self._set(self._line(value.replace("\n", " "), self._alignment))

    def draw_caption(self) -> None:
        caption = " ".join(tidy(text(entry(self._widget.node, "/MK", "/CA"))).split())
        self._font.require(caption)
        self._set(self._line(caption, 1) if caption else "")

    def draw_states(self, anew: bool) -> None:
        """Give a checkbox or radio button on and off looks that every viewer can show."""
        node, on = self._widget.node, self._widget.on_state
        own = entry(node, "/AP", "/N", on)
        if anew or not isinstance(own, StreamObject):
            frame = self._frame(is_round=self._field.kind == "radio")
            mark = self._mark((0, 0, self._width, self._height))
            states = {on: self._drawing(frame + mark, {}), OFF: self._drawing(frame, {})}
            self._file.put(node, "/AP", {"/N": states})
        elif (
            _TEXT.search(own.data) and not _embeds_font(own) and (area := box(entry(own, "/BBox")))
        ):
            # Most ticks are a letter of ZapfDingbats, and are blank where that is not installed.
            commands = b"q %b\nQ %b" % (_TEXT.sub(b"", own.data), self._mark(area).encode())
            entries = {key: value for key, value in own.items() if key in _KEPT_OF_LOOK}
            states = dict(node["/AP"]["/N"]) | {on: self._file.add_stream(commands, entries)}
            self._file.put(node, "/AP", dict(node["/AP"]) | {"/N": states})

    def _mark(self, area: Box) -> str:
        x0, y0, x1, y1 = area
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        reach = max(1.0, min(x - x0, y - y0) - self._border)
        if self._field.kind == "radio":
            return f"{self._ink} {_circle(x, y, reach * 0.55)} f"
        tick = [(-0.6, 0), (-0.2, -0.5), (0.6, 0.55)]
        a, b, c = (operands(x + dx * reach, y + dy * reach) for dx, dy in tick)
        return f"{self._ink.upper()} {operands(reach / 4)} w 1 J 1 j {a} m {b} l {c} l S"

    def _line(self, value: str, alignment: int) -> str:
        size = min(self._largest(), self._room / (self._font.width(value) or 1))
        if size < min(MIN_SIZE, self._largest()):
            raise self._too_long(value)
        return self._aligned(value, (self._height - size * CAPITAL) / 2, size, alignment)

    def _comb(self, value: str, cells: int) -> str:
        cell = self._width / cells
        size = min(self._largest(), cell / (max(map(self._font.width, value)) or 1))
        first = max(0, cells - len(value)) * self._alignment // 2
        y = (self._height - size * CAPITAL) / 2
        return "".join(
            self._font.show(c, (place + 0.5) * cell - self._font.width(c) * size / 2, y, size)
            for place, c in enumerate(value, first)
        )

    def _paragraphs(self, value: str) -> str:
        size = self._largest()
        while True:
            lines = self._font.wrap(value, self._room / size)
            spare = self._headroom - size * (1 + (len(lines) - 1) * LEADING)
            if spare >= -0.001:
                break
            if size <= MIN_SIZE:
                raise self._too_long(value)
            size = max(MIN_SIZE, size * 0.92)
        top = self._height - self._border - min(2, spare / 2) - size * 0.78
        return "".join(
            self._aligned(line, top - row * size * LEADING, size, self._alignment)
            for row, line in enumerate(lines)
        )

    def _list(self, chosen: list[str]) -> str:
        size, choices = self._largest(), self._field.choices
        step = size * LEADING
        rows = max(1, int(self._headroom / step))
        first = next((n for n, (stored, _) in enumerate(choices) if stored in chosen), 0)
        start = max(0, min(first, len(choices) - rows))
        self._file.put(self._field.nodes[0], "/TI", start)
        commands = ""
        for row, (stored, words) in enumerate(choices[start : start + rows + 1], 1):
            words = " ".join(tidy(words).split())
            self._font.require(words)
            y = self._height - self._border - row * step
            line = self._aligned(words, y + size * 0.25, size, self._alignment)
            bar = operands(self._border, y, self._room + 4, step)
            commands += f"q 0.6 0.76 0.86 rg {bar} re f 0 g {line}Q\n" if stored in chosen else line
        return commands

    def _largest(self) -> float:
        return min(self._size or AUTO_SIZE, self._headroom)

    def _aligned(self, line: str, y: float, size: float, alignment: int) -> str:
        spare = max(0, self._room - self._font.width(line) * size)
        return self._font.show(line, self._border + 2 + spare * alignment / 2, y, size)

    def _too_long(self, value: str) -> Invalid:
        return Invalid(
            f"{len(value):,} characters do not fit in {self._field.name!r} at a size that can be "
            "read. Shorten the text."
        )

    def _frame(self, is_round: bool = False) -> str:
        node, width, height, border = self._widget.node, self._width, self._height, self._border

        def outline(inset: float) -> str:
            if is_round:
                return _circle(width / 2, height / 2, min(width, height) / 2 - inset)
            return f"{operands(inset, inset, width - 2 * inset, height - 2 * inset)} re"

        commands = ""
        if ground := _paint(numbers(entry(node, "/MK", "/BG"))):
            commands += f"{ground} {outline(0)} f\n"
        if border:
            style = entry(node, "/BS", "/S")
            dashes = (numbers(entry(node, "/BS", "/D")) or [3]) if style == "/D" else []
            path = outline(border / 2)
            if style == "/U":
                path = f"{operands(0, border / 2)} m {operands(width, border / 2)} l"
            cells = self._field.max_length if self._field.has(Flag.COMB) else None
            for cell in range(1, min(cells or 0, int(width))):
                x = width * cell / (cells or 1)
                path += f" {operands(x, 0)} m {operands(x, height)} l"
            commands += f"{self._edge} {operands(border)} w [{operands(*dashes)}] 0 d {path} S\n"
        return f"q {commands}Q\n"

    def _set(self, content: str) -> None:
        inner = operands(self._border, self._border, self._room + 4, self._headroom)
        commands = f"{self._frame()}/Tx BMC q {inner} re W n {self._ink}\n{content}Q EMC"
        drawing = self._drawing(commands, self._font.resources if content else {})
        self._file.put(self._widget.node, "/AP", {"/N": drawing})

    def _drawing(self, commands: str, resources: dict[str, Any]) -> Any:
        size = (self._width, self._height)
        return self._file.add_drawing(commands, size, self._rotation, resources)


def _embeds_font(look: StreamObject) -> bool:
    fonts = entry(look, "/Resources", "/Font", default={})
    programs = ("/FontFile", "/FontFile2", "/FontFile3")
    return any(entry(fonts, name, "/FontDescriptor", key) for name in fonts for key in programs)


def _paint(colour: list[float]) -> str:
    return f"{operands(*colour)} {_PAINTS[len(colour)]}" if len(colour) in _PAINTS else ""


def _circle(x: float, y: float, radius: float) -> str:
    pull = radius * 4 * (math.sqrt(2) - 1) / 3
    path = f"{operands(x + radius, y)} m"
    for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
        leave = (x + dx * radius - dy * pull, y + dy * radius + dx * pull)
        arrive = (x - dy * radius + dx * pull, y + dx * radius + dy * pull)
        path += f" {operands(*leave, *arrive, x - dy * radius, y + dx * radius)} c"
    return path
