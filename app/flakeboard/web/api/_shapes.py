"""Copies domain values into the API's shapes, so that a field is public only if `wire` lists it.

Pydantic's `from_attributes` does not fill plain dataclasses, which `wire` must be for the light client.
"""

from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

Shape = TypeVar("Shape")


def shaped(shape: type[Shape], *sources: object, **given: object) -> Shape:
    """Fill each field from `given`, or else from the first source with an attribute of that name."""
    values = {}
    for name, convert in _converters(cast(Hashable, shape)).items():
        value = given[name] if name in given else next(getattr(s, name) for s in sources if hasattr(s, name))
        values[name] = None if value is None else convert(value)
    return shape(**values)


@cache
def _converters(shape: Any) -> dict[str, Callable[[Any], Any]]:
    hints = get_type_hints(shape)
    return {field.name: _converter(hints[field.name]) for field in fields(shape)}


def _converter(hint: Any) -> Callable[[Any], Any]:
    if isinstance(hint, UnionType):  # `X | None`
        return _converter(get_args(hint)[0])
    if get_origin(hint) is list:
        convert = _converter(get_args(hint)[0])
        return lambda values: [convert(value) for value in values]
    if get_origin(hint) is dict:
        convert_value = _converter(get_args(hint)[1])
        return lambda values: {key: convert_value(value) for key, value in values.items()}
    if isinstance(hint, type) and is_dataclass(hint):
        return lambda value: shaped(hint, value)
    return lambda value: value
