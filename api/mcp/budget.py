"""Cutting a result to the size that a model's client will take."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from api.runner import Reply
from api.tool import Tool, json_size

MAX_CHARACTERS = 40_000
BUDGET = 36_000
"""What a result is cut to. The rest is room for the note, and for a client's own spacing."""
NOTE_FIELD = "cut"
_MAX_FIELDS = 60
"""An object with more entries than this is a map, and can lose some."""
_MAX_NOTES = 5

Data = dict[str, Any]


@dataclass(frozen=True)
class Shown:
    data: Data
    text: str
    result: BaseModel | None
    """The result before any cut."""


def show(tool: Tool, reply: Reply) -> Shown:
    """The structured content and the text of a reply, each within the limit."""
    data = from_json(reply.json)
    result = reply.result or _as_model(tool, data)
    if tool.without_images and result:
        rest = tool.without_images(result)
        json_of_rest = rest.model_dump_json(by_alias=True).encode()
        shown = show(replace(tool, without_images=None), Reply(reply.request, json_of_rest, rest))
        return replace(shown, result=result)
    text = _text(tool, data, result)
    # The composer saves what it is given, so it must get all of a draft.
    if tool.app_only or getattr(reply.request, "from_view", False) or _fits(data, text):
        return Shown(data, text, result)
    budget = BUDGET
    while True:
        cut, model = from_json(reply.json), None
        if tool.fit and result:
            model = tool.fit(reply.request, result, budget)
            if model is result and len(reply.json.decode()) > MAX_CHARACTERS:
                return Shown(data, text, result)
            cut = model.model_dump(mode="json", by_alias=True)
        note = ""
        if model is None or model is result or json_size(cut) > MAX_CHARACTERS:
            note = _cut(cut, budget, reply.request)
            model = _as_model(tool, cut) if tool.text else None
        if note and isinstance(cut.get("warnings"), list):
            cut["warnings"].append(note)
            if "complete" in cut and "nextOffset" not in cut:
                cut["complete"] = False
        elif note:
            cut[NOTE_FIELD] = note
        text = _text(tool, cut, model)
        if note and tool.text and model:
            text += f"\n\n{note}"
        if _fits(cut, text) or budget < BUDGET // 16:
            return Shown(cut, clip(text), result)
        budget = budget * 3 // 4


def clip(text: str) -> str:
    ending = "… (cut: the rest is too long to show)"
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - len(ending)] + ending


def _fits(data: Data, text: str) -> bool:
    return len(text) <= MAX_CHARACTERS and json_size(data) <= MAX_CHARACTERS


def _as_model(tool: Tool, data: Data) -> BaseModel | None:
    try:
        return tool.result.model_validate(data, by_alias=True, by_name=True)
    except ValidationError:
        return None


def _text(tool: Tool, data: Data, model: BaseModel | None) -> str:
    return tool.text(model) if tool.text and model else to_json(data).decode()


def _cut(data: Data, budget: int, request: BaseModel) -> str:
    """Shorten the longest list or string in place until all fits. Returns what to tell."""
    lengths: dict[tuple[Any, ...], tuple[int, int]] = {}
    while (excess := json_size(data) - budget) > 0:
        holder, path = _longest(data)
        value = holder[path[-1]]
        if not isinstance(value, str | list | dict) or len(value) < 2:
            break
        size = json_size(value)
        # At most half goes at a time, so that two long fields are both kept in part.
        shorter = _shorten(value, min(budget, max(size - excess, size // 2)))
        holder[path[-1]] = shorter
        lengths[path] = (len(shorter), lengths.get(path, (0, len(value)))[1])
    if not lengths:
        return ""
    cuts = [
        f"{'.'.join(map(str, path))[:80]} shows the first {kept:,} of {whole:,}"
        for path, (kept, whole) in islice(lengths.items(), _MAX_NOTES)
    ]
    kept = {path[0]: length for path, (length, _) in lengths.items() if len(path) == 1}
    return f"This result was cut to fit: {'; '.join(cuts)}. {_way_on(data, kept, request)}"


def _longest(data: Data) -> tuple[Any, tuple[Any, ...]]:
    holder: Any = data
    path: tuple[Any, ...] = ()
    while True:
        places = holder if isinstance(holder, dict) else range(len(holder))
        sizes = {place: json_size(holder[place]) for place in places}
        place = max(sizes, key=sizes.__getitem__)
        value, path = holder[place], (*path, place)
        is_record = isinstance(value, dict) and 0 < len(value) <= _MAX_FIELDS
        if not is_record and not (isinstance(value, list) and len(value) == 1):
            return holder, path
        holder = value


def _shorten(value: Any, room: int) -> Any:
    if isinstance(value, str):
        value = value[: min(room, len(value) - 1)]
        return value[: max(1, min(len(value), len(value) * room // json_size(value)))]
    count = 0
    for item in value.items() if isinstance(value, dict) else value:
        room -= json_size(item) + 2
        if room < 0:
            break
        count += 1
    count = max(1, min(count, len(value) - 1))
    return dict(islice(value.items(), count)) if isinstance(value, dict) else value[:count]


def _way_on(data: Data, kept: dict[str, int], request: BaseModel) -> str:
    asked = request.model_dump(by_alias=True)
    rows = [n for name, n in kept.items() if isinstance(data[name], list) and name != "warnings"]
    if rows and "nextOffset" in data:
        data["nextOffset"] = asked.get("offset", 0) + rows[0]
        return f"Call again with offset={data['nextOffset']} for the rest."
    if "text" in kept and "nextTextOffset" in data:
        data["nextTextOffset"] = asked.get("textOffset", 0) + kept["text"]
        return f"Call again with textOffset={data['nextTextOffset']} for the rest."
    if rows and "limit" in asked:
        return f"Ask for less at a time, with limit={rows[0]}. The REST API gives it whole."
    return "Ask for less at a time. The REST API and `mailpane call` give it whole."
