"""The order of visits, from a column of numbers, dates or names."""

import re

import numpy as np

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import Column, casefold

# Names that tell their place. Numbered visits come at `_NUMBERED`.
_STAGES = [
    r"screening",
    r"baseline|bl|start|(pre(?!g)|before)\D*",
    r"(during|mid)\D*",
    r"(post|after|end)\D*",
    r"follow\W?up",
]
_NUMBERED = 2
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def read_time(column: Column) -> np.ndarray:
    """Numbers as they are, ISO dates as days, and names by their place: baseline, T2, T10."""
    column = column.with_amounts()
    if column.looks_measured():
        return column.numbers()
    column.refuse_unclear_dates()
    names = [casefold(text) for text in column.spellings]
    distinct = sorted(set(names))
    # Two visits are in order either way round, and letters have their own.
    if len(distinct) <= 2 or all(len(name) == 1 for name in distinct):
        order = _in_order(distinct) or distinct
    elif not (order := _in_order(distinct)):
        raise InputError(
            f"The names in column {column.name!r} do not tell their order in time: "
            f"{quote_some(column.spellings)}. Give `time` as numbers in one unit, or as dates "
            "written YYYY-MM-DD."
        )
    places = {name: float(place) for place, name in enumerate(order)}
    return np.array([places[name] for name in names])[column.codes]


def _in_order(names: list[str]) -> list[str]:
    """Empty unless each is a known stage, or numbered in the same way as the rest."""
    keys: dict[str, tuple[float, ...]] = {
        name: (stage,)
        for name in names
        for stage, pattern in enumerate(_STAGES)
        if re.fullmatch(pattern, name.replace("_", " "))
    }
    numbered = [name for name in names if name not in keys]
    forms = {re.sub(r"[\W_]|s$", "", _NUMBER.sub("0", name)) for name in numbered}
    if len(forms) > 1 or not all(map(_NUMBER.search, numbered)):
        return []
    # A dash is a minus in D-7 beside D0, but not in visit-1 beside visit-2.
    dashed = [bool(re.match(r"\D*-\d", name)) for name in numbered]
    for name, dash in zip(numbered, dashed, strict=True):
        first, *rest = map(float, _NUMBER.findall(name))
        keys[name] = (_NUMBERED, -first if dash and not all(dashed) else first, *rest)
    return sorted(names, key=keys.__getitem__)
