"""The kinds of outcome, and which of them a column holds."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

import numpy as np

from q2_featsel.errors import InputError, check_choice
from q2_featsel.study import outcomes
from q2_featsel.study.columns import MOST_CODES, Column, spell
from q2_featsel.study.outcomes.base import Outcome, looks_like_ids


def classes_by_kind(package: ModuleType) -> dict[str, Any]:
    """The classes in a package's files that name a `kind` of outcome."""
    names = [f"{package.__name__}.{each.name}" for each in iter_modules(package.__path__)]
    found = [each for name in names for each in vars(import_module(name)).values()]
    defined = [each for each in found if isinstance(each, type) and "kind" in vars(each)]
    return {vars(each)["kind"]: each for each in defined}


KINDS: dict[str, type[Outcome]] = classes_by_kind(outcomes)
# The values of the parameter `outcome`.
OUTCOME_CHOICES = ("auto", *KINDS)
_OR_CLASSES = ", or set `outcome` to 'classes' if they are labels"


def read_outcome(
    column: Column,
    rows: np.ndarray,
    kind: str,
    named: Sequence[str],
    whole_numbers_are_classes: bool,
) -> tuple[Outcome, np.ndarray]:
    """The outcome as these rows have it, with -1 in the others; and which rows it keeps."""
    check_choice("outcome", kind, OUTCOME_CHOICES)
    known = column.subset(rows)
    if kind == "auto":
        kind = "classes" if named or _holds_classes(known, whole_numbers_are_classes) else "number"
    outcome, kept = KINDS[kind].read(known, named)
    values = np.full(len(column.codes), -1, outcome.values.dtype)
    values[rows] = outcome.values
    return replace(outcome, values=values), np.isin(np.arange(len(values)), rows[kept])


def _holds_classes(column: Column, whole_numbers_are_classes: bool) -> bool:
    if len(column.spellings) <= 2 or not column.looks_measured():
        return True
    distinct = np.unique(column.numbers(_OR_CLASSES))
    if len(distinct) <= 2:
        return True
    if (distinct != np.round(distinct)).any():
        return False
    n_samples = len(column.codes)
    if whole_numbers_are_classes or (
        column.declared_categorical and len(distinct) * 3 <= n_samples
    ):
        return True
    if len(distinct) <= MOST_CODES:
        raise InputError(
            f"Column {column.name!r} holds the whole numbers "
            f"{', '.join(map(spell, distinct))}, which could be codes for classes or amounts. "
            "Set `outcome` to 'classes' or 'number'."
        )
    if len(distinct) == n_samples == np.ptp(distinct) + 1:
        raise looks_like_ids(column, len(distinct))
    return False
