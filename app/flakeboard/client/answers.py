"""Reads a server's JSON into the shapes of `wire`. The answer is not trusted to have the right shape."""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

_Shape = TypeVar("_Shape")
_hints = cache(get_type_hints)


def parse_answer(shape: type[_Shape], answer: object) -> _Shape:
    """Raises `ValueError` unless every value has its type. Fields that a newer server adds are left out."""
    return cast(_Shape, _checked(shape, answer))


def _checked(hint: Any, value: Any) -> Any:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind is UnionType:  # always with None
        return None if value is None else _checked(inner[0], value)
    if is_dataclass(kind) and isinstance(value, dict):
        # An older server lacks the fields that have a default.
        wanted = (
            f.name for f in fields(kind) if f.name in value or f.default is f.default_factory is MISSING
        )
        return hint(**{name: _checked(_hints(hint)[name], value.get(name)) for name in wanted})
    if kind is list and isinstance(value, list):
        return [_checked(inner[0], item) for item in value]
    if kind is dict and isinstance(value, dict):
        return {key: _checked(inner[1], item) for key, item in value.items()}
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise ValueError(f"{type(value).__name__} in place of {hint}")
