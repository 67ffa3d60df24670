"""Dataclasses as JSON's plain values, and back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")


def to_plain(value: Any, arrays: Callable[[np.ndarray], Any] = np.ndarray.tolist) -> Any:
    """Dicts, lists, text and numbers. An optional field that is unset is left out."""
    if isinstance(value, np.ndarray):
        return arrays(value)
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        return {
            each.name: to_plain(item, arrays)
            for each in fields(value)
            if (item := getattr(value, each.name)) is not None or each.default is not None
        }
    if isinstance(value, Mapping):
        return {key: to_plain(item, arrays) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [
            item if type(item) in (str, float, int) else to_plain(item, arrays) for item in value
        ]
    return value


def from_plain(kind: type[Record], plain: Mapping[str, Any]) -> Record:
    """The dataclass that `to_plain` made these values from, by its fields' annotations."""
    hints = get_type_hints(kind)
    return kind(**{key: _typed(hints[key], item) for key, item in plain.items() if key in hints})


def _typed(hint: Any, plain: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if plain is None:
        return math.nan if hint is float else None  # JSON has no NaN
    if origin in (Union, UnionType):
        options = [option for option in arguments if option is not NoneType]
        return _typed(options[0], plain) if len(options) == 1 else plain
    if isinstance(hint, type) and is_dataclass(hint):
        return from_plain(hint, plain)
    if hint is np.ndarray:
        array = np.array(plain)
        return array.astype(object) if array.dtype.kind == "U" else array
    if origin in (list, tuple):
        return origin(plain if arguments[0] is str else (_typed(arguments[0], x) for x in plain))
    if origin is dict:
        return {key: _typed(arguments[1], item) for key, item in plain.items()}
    return plain
