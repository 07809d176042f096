"""One way to read an SDK's object, a protobuf message or a dict, without copying it."""

from collections.abc import Mapping
from typing import Any, Protocol


class Fields(Protocol):
    def get(self, name: str, /) -> Any:
        """The field's value, or None where there is no such field."""


class _Attributes:
    __slots__ = ("_value",)

    def __init__(self, value: object) -> None:
        self._value = value

    def get(self, name: str, /) -> Any:
        return getattr(self._value, name, None)


NO_FIELDS: Fields = {}


def fields(value: Any) -> Fields:
    """A view of the fields of `value`, with those that its SDK does not declare. None has none."""
    if type(value) is dict:
        return value
    if value is None:
        return NO_FIELDS
    try:
        undeclared = value.__pydantic_extra__
    except AttributeError:
        return value if isinstance(value, Mapping) else _Attributes(value)
    # Asking a pydantic model for an attribute that it lacks costs more than a whole response may.
    declared: dict[str, Any] = value.__dict__
    return declared | undeclared if undeclared else declared
