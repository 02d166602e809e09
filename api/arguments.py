"""From the bytes of a request to a tool's validated arguments."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from index.errors import Invalid, TooLarge

MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_FAULTS_SHOWN = 10
MAX_ECHO_LENGTH = 100

Model = TypeVar("Model", bound=BaseModel)


class InvalidArguments(Invalid):
    """Schema faults, for the envelope's `details`. Little of the input is echoed."""

    def __init__(self, faults: Iterable[Mapping[str, Any]]) -> None:
        self.errors = [
            {
                "type": fault["type"],
                "loc": [_echo(step) for step in fault["loc"]],
                "msg": fault["msg"][:1000],
                "input": _echo(fault.get("input")),
            }
            for fault, _ in zip(faults, range(MAX_FAULTS_SHOWN), strict=False)
        ]
        super().__init__("; ".join(_sentence(fault) for fault in self.errors))


def parse(body: bytes) -> Any:
    # Counted first, because parsing millions of tiny values takes far more memory than their text.
    if len(body) > 10 * MAX_VALUES and sum(map(body.count, b",[{")) > 10 * MAX_VALUES:
        raise _too_many_values()
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}", allow_inf_nan=False)
    except ValueError as error:
        fault = {"type": "json_invalid", "loc": ["body"], "msg": f"This is not valid JSON: {error}"}
        raise InvalidArguments([fault]) from None


def validate(model: type[Model], arguments: Any) -> Model:
    if not isinstance(arguments, dict):
        fault = {"type": "dict_type", "loc": ["body"], "msg": "The arguments are a JSON object."}
        raise InvalidArguments([fault])
    _check_limits(arguments)
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_context=False)[:MAX_FAULTS_SHOWN]
        raise InvalidArguments({**f, "loc": ["body", *f["loc"]]} for f in faults) from None


def _check_limits(arguments: dict[str, Any]) -> None:
    level: list[Any] = [arguments]
    count = 0
    for _ in range(MAX_DEPTH):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += (*value, *value.values())
            elif isinstance(value, list):
                below += value
            elif isinstance(value, str) and not value.isascii():
                try:
                    value.encode()
                except UnicodeEncodeError:
                    raise Invalid("The arguments hold half of a surrogate pair.") from None
        if not below:
            return
        count += len(below)
        if count > MAX_VALUES:
            raise _too_many_values()
        level = below
    raise Invalid(f"The arguments are nested more than {MAX_DEPTH} levels deep.")


def _too_many_values() -> TooLarge:
    return TooLarge(f"A request holds at most {MAX_VALUES:,} values. Split it.")


def _echo(value: Any) -> Any:
    if isinstance(value, str):
        text = value[:MAX_ECHO_LENGTH].encode(errors="replace").decode()
        return text + "…" if len(value) > MAX_ECHO_LENGTH else text
    if isinstance(value, int | float) and abs(value) < 2**63:
        return value
    return None


def _sentence(fault: Mapping[str, Any]) -> str:
    place = ".".join(str(step) for step in fault["loc"][1:])
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else str(message)
