"""What the tools' arguments and results are made of."""

from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from api.spellings import chosen_spellings, is_blank, spellings


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower)
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
InboxName = Annotated[str | None, Field(max_length=320, description="Name, address or id.")]
QueryText = Annotated[str | None, Field(description="In Gmail's search syntax.")]
TimeZone = Annotated[str | None, Field(description="IANA name. Default: the profile's.")]


class Snake(BaseModel):
    """The gmail_* and inbox_* family."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Camel(Snake):
    model_config = ConfigDict(alias_generator=to_camel)


class Arguments(Snake):
    """Null and blank text mean "not given", as models and forms write it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    omitted_differs_from_null: ClassVar[bool] = False
    may_be_blank: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # Models mix the two families' spellings, so either is taken.
        meant = {own: given[name] for own, name in chosen_spellings(cls, given).items()}
        meant |= {name: value for name, value in given.items() if name not in spellings(cls)}
        if cls.omitted_differs_from_null:
            return meant
        return {
            name: value
            for name, value in meant.items()
            if not is_blank(value) or (value is not None and name in cls.may_be_blank)
        }


class CamelArguments(Arguments, Camel):
    pass


class InInbox(Arguments):
    inbox: InboxName = None


class Paging(CamelArguments):
    offset: int = Field(0, ge=0, le=10_000_000)
    limit: int = Field(25, ge=1, le=50)

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class MessageRef(CamelArguments):
    inbox_id: Id | None = None
    message_id: Id


class ThreadRef(InInbox):
    thread_id: Id
