"""The outcome: classes with their reference first, or a number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from q2_featsel import limits
from q2_featsel.errors import InputError, check_choice, quote_some
from q2_featsel.study.columns import MOST_CODES, Column, as_number, fold, spell

CONTROL_LABELS = (
    *("control", "controls", "ctrl", "healthy", "healthy control", "normal"),
    *("no", "negative", "false", "0"),
)
_OR_CLASSES = ", or set `outcome` to 'classes' if they are labels"


def quantile_levels(values: np.ndarray, n_levels: int) -> np.ndarray:
    """Cut at quantiles into at most `n_levels` codes. Equal values share a code."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= n_levels:
        return codes
    middle_rank = np.cumsum(counts) - counts / 2
    levels = (middle_rank * n_levels // len(values)).astype(np.int64)
    return np.unique(levels, return_inverse=True)[1][codes]


@dataclass(frozen=True)
class Outcome:
    """Class codes, 0 being the reference, or numbers when `classes` is None."""

    values: np.ndarray
    classes: tuple[str, ...] | None
    name: str = "outcome"

    def subset(self, rows: np.ndarray) -> "Outcome":
        return replace(self, values=self.values[rows])

    def levels(self, bins: int) -> np.ndarray:
        return self.values if self.classes else quantile_levels(self.values, bins)

    def class_sizes(self) -> list[int]:
        if not self.classes:
            return []
        return np.bincount(self.values, minlength=len(self.classes)).tolist()

    def describe(self) -> dict[str, object]:
        return {
            "name": self.name,
            "kind": "classes" if self.classes else "number",
            "classes": list(self.classes or ()),
            "class_sizes": self.class_sizes(),
        }


def requested_names(names: str | Sequence[object] | None, known: Sequence[str]) -> list[str]:
    """Names as a list. A text box holds several, separated by commas."""
    if names is None:
        return []
    texts = [spell(name) for name in ([names] if isinstance(names, str) else names)]
    folded = {fold(name) for name in known}
    parts = [[text] if fold(text) in folded else text.split(",") for text in texts]
    return list(dict.fromkeys(spell(name) for part in parts for name in part if name.strip()))


def holds_classes(column: Column, outcome: str, whole_numbers_are_classes: bool) -> bool:
    """Decide between classes and a number."""
    check_choice("outcome", outcome, ("auto", "classes", "number"))
    if outcome != "auto":
        return outcome == "classes"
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
        raise _looks_like_ids(column, len(distinct))
    return False


def class_codes(column: Column, named: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each sample's class, -1 outside the `named` ones, and the classes' names in order."""
    numeric = not np.isnan(column.amounts).any()
    folded_names = [fold(name) for name in named]

    def key(text: str) -> str:
        if numeric and not np.isnan(as_number(text)):
            return spell(as_number(text))
        # Naming both Aa and AA says that case matters for them.
        return text if folded_names.count(fold(text)) > 1 else fold(text)

    # The commonest spelling names its class.
    uses = np.bincount(column.codes, minlength=len(column.spellings))
    names: dict[str, str] = {}
    for _, text in sorted(zip(-uses, column.spellings, strict=True)):
        names.setdefault(key(text), text)

    unknown = [name for name in named if key(name) not in names]
    if unknown:
        raise InputError(
            f"`classes` names {quote_some(unknown)}, but no usable sample has that label in column "
            f"{column.name!r}. Choose among: {quote_some(sorted(names.values()), 20)}."
        )
    order = list(dict.fromkeys(map(key, named))) or sorted(
        names, key=lambda k: (k not in CONTROL_LABELS, float(k) if numeric else 0, k)
    )
    position = {class_key: code for code, class_key in enumerate(order)}
    codes = np.array([position.get(key(text), -1) for text in column.spellings], dtype=np.int64)
    return codes[column.codes], tuple(names[class_key] for class_key in order)


def check_outcome(outcome: Outcome, column: Column, min_class_size: int) -> None:
    """Refuse an outcome from which nothing can be learnt."""
    n_samples = len(outcome.values)
    if outcome.classes is None:
        if n_samples < 2 * min_class_size or np.ptp(outcome.values) == 0:
            raise InputError(
                f"Column {outcome.name!r} has {len(np.unique(outcome.values))} distinct value(s) "
                f"in {n_samples} sample(s). Choose a column that varies over at least "
                f"{2 * min_class_size} samples."
            )
        return
    if len(outcome.classes) == 1:
        raise InputError(
            f"There is only one class, {outcome.classes[0]!r}, in column {outcome.name!r} "
            f"({n_samples} sample(s)). Choose a column with two classes or more, and name at least "
            "two if you set `classes`."
        )
    sizes = outcome.class_sizes()
    if len(sizes) > MOST_CODES and len(sizes) > n_samples / 2:
        raise _looks_like_ids(column, len(sizes))
    limits.check_size(
        f"classes in column {outcome.name!r}",
        len(sizes),
        limits.MAX_CLASSES,
        "Merge some, name the ones to compare in `classes`, or set `outcome` to 'number'.",
    )
    small = [
        f"{c!r} ({n})" for c, n in zip(outcome.classes, sizes, strict=True) if n < min_class_size
    ]
    if small:
        raise InputError(
            f"Too few samples in class {', '.join(small[:10])} of column {outcome.name!r}: each "
            f"class needs at least {min_class_size}. Correct the label if it is mistyped, or name "
            "the classes to keep in `classes`."
            + (" If these are amounts, set `outcome` to 'number'." * column.looks_measured())
        )


def _looks_like_ids(column: Column, n_distinct: int) -> InputError:
    return InputError(
        f"Column {column.name!r} looks like ids: it has {n_distinct:,} different values in "
        f"{len(column.codes):,} samples ({quote_some(column.spellings, 3)}). Choose the column "
        "that holds the classes or, if these are amounts, set `outcome` to 'number'."
    )
