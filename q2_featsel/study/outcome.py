"""The outcome: classes with their reference first, or a number."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from q2_featsel import limits
from q2_featsel.errors import InputError, check_choice, quote_some
from q2_featsel.study.columns import (
    MOST_CODES,
    Column,
    as_number,
    casefold,
    codes_for_missing,
    has_padded_twins,
    spell,
)
from q2_featsel.study.record import Loss, OutcomeRecord

KINDS = ("auto", "classes", "number", "ranks")
# Whole labels that mean "control", the surest first, without case, spaces or punctuation.
_CONTROLS = (
    *("control", "controls", "ctrl", "healthy", "healthycontrol", "healthycontrols", "hc"),
    *("normal", "no", "negative", "false", "0", "-", "placebo", "sham", "vehicle", "untreated"),
    *("unexposed", "wildtype", "wt", "none", "never", "nonibd", "ngt", "lean", "low"),
    *("baseline", "before", "pre", "pretreatment"),
)
# A few values must not carry more than this share of a numeric outcome's variance.
_NEARLY_ALL = 0.9
_FAR_OUT = 10  # in standard deviations of the other values
QUANTILE_RANKS = (np.arange(20) + 0.5) / 20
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
    # The numbers are the ranks of the values that were given, scaled to lie between 0 and 1.
    ranked: bool = False
    # Then the given values at `QUANTILE_RANKS`, which lead from a rank back to their units.
    quantiles: tuple[float, ...] = ()

    def subset(self, rows: np.ndarray) -> "Outcome":
        return replace(self, values=self.values[rows])

    def levels(self, bins: int) -> np.ndarray:
        return self.values if self.classes else quantile_levels(self.values, bins)

    def nameless_levels(self, bins: int = 0) -> np.ndarray:
        """Classes numbered as they first appear. Random draws must not depend on their names."""
        return pd.factorize(self.values)[0] if self.classes else self.levels(bins)

    def class_sizes(self) -> list[int]:
        if not self.classes:
            return []
        return np.bincount(self.values, minlength=len(self.classes)).tolist()

    def describe(self) -> OutcomeRecord:
        kind = "classes" if self.classes else "ranks" if self.ranked else "number"
        return OutcomeRecord(self.name, kind, list(self.classes or ()), self.class_sizes())


def requested_names(names: str | Sequence[object] | None, known: Sequence[str]) -> list[str]:
    """Names as a list. A text box holds several, separated by commas."""
    if names is None:
        return []
    texts = [spell(name) for name in (names if pd.api.types.is_list_like(names) else [names])]
    folded = {casefold(name) for name in known}
    parts = [[text] if casefold(text) in folded else text.split(",") for text in texts]
    return list(dict.fromkeys(spell(name) for part in parts for name in part if name.strip()))


def read_outcome(
    column: Column,
    rows: np.ndarray,
    kind: str,
    named: Sequence[str],
    whole_numbers_are_classes: bool,
) -> tuple[Outcome, np.ndarray]:
    """The outcome as these rows have it, for every row; and which are in the `named` classes."""
    check_choice("outcome", kind, KINDS)
    if named and kind in ("number", "ranks"):
        raise InputError(f"`classes` was given, but `outcome` is {kind!r}. Drop one of the two.")
    known, n_rows = column.subset(rows), len(column.codes)
    if named or _holds_classes(known, kind, whole_numbers_are_classes):
        codes = np.full(n_rows, -1)
        codes[rows], names = class_codes(known, named)
        return Outcome(codes, names, column.name), codes >= 0
    numbers = np.full(n_rows, np.nan)
    numbers[rows] = known.numbers()
    return Outcome(numbers, None, column.name), np.ones(n_rows, bool)


def _holds_classes(column: Column, outcome: str, whole_numbers_are_classes: bool) -> bool:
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
    numeric = not np.isnan(column.amounts).any() and not has_padded_twins(column.spellings)
    folded_names = [casefold(name) for name in named]

    def key(text: str) -> str:
        if numeric and not np.isnan(as_number(text)):
            return spell(as_number(text))
        # Naming both Aa and AA says that case matters for them.
        return text if folded_names.count(casefold(text)) > 1 else casefold(text)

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
        names, key=lambda k: (_place_among_controls(k, names), float(k) if numeric else 0, k)
    )
    position = {class_key: code for code, class_key in enumerate(order)}
    codes = np.array([position.get(key(text), -1) for text in column.spellings], dtype=np.int64)
    return codes[column.codes], tuple(names[class_key] for class_key in order)


def _place_among_controls(label: str, labels: Iterable[str]) -> int:
    """After the listed ones comes a label that negates another, as non-smoker does smoker."""
    word = _plain(label)
    if word in _CONTROLS:
        return _CONTROLS.index(word)
    negates = any(word == f"non{_plain(other)}" for other in labels)
    return len(_CONTROLS) + (not negates)


def _plain(label: str) -> str:
    return re.sub(r"(?<=\w)[ _.-]+(?=[^\W\d])", "", casefold(label))


def check_outcome(
    outcome: Outcome, column: Column, min_class_size: int, losses: Sequence[Loss], kind: str
) -> Outcome:
    """The outcome as it is analysed. One from which nothing can be learnt is refused."""
    if outcome.classes is not None:
        _check_classes(outcome, column)
        check_class_sizes(outcome, min_class_size, losses, column.looks_measured())
        return outcome
    n_samples = len(outcome.values)
    if n_samples < 2 * min_class_size or np.ptp(outcome.values) == 0:
        raise InputError(
            f"Column {outcome.name!r} has {len(np.unique(outcome.values))} distinct value(s) "
            f"in {n_samples} sample(s). Choose a column that varies over at least "
            f"{2 * min_class_size} samples."
        )
    if kind != "ranks":
        _check_outliers(outcome, insisted=kind == "number")
    _check_codes(outcome, ranked=kind == "ranks")
    if kind == "ranks":
        ranks = pd.Series(outcome.values).rank().to_numpy()
        quantiles = tuple(np.quantile(outcome.values, QUANTILE_RANKS, method="hazen").tolist())
        return replace(outcome, values=(ranks - 0.5) / n_samples, ranked=True, quantiles=quantiles)
    return outcome


def _check_codes(outcome: Outcome, ranked: bool) -> None:
    """Codes for "missing", however many there are. A 9 may be real, and so may a ranked 99."""
    values = outcome.values
    coded = codes_for_missing(values, least_others=3, real=(9, 99) if ranked else (9,))
    if coded.any():
        others, remedy = values[~coded], "Leave those cells blank."
        if (values[coded] == 99).all():
            remedy += " If they are real, set `outcome` to 'ranks'."
        raise InputError(
            f"{coded.sum():,} value(s) of {outcome.name!r} look like a code for missing: "
            f"{quote_some(map(spell, np.unique(values[coded])))}, where the others lie between "
            f"{others.min():g} and {others.max():g}. {remedy}"
        )


def _check_outliers(outcome: Outcome, insisted: bool) -> None:
    """Least squares would fit these few values and nothing else."""
    values, n_samples = outcome.values, len(outcome.values)
    order = np.argsort(-np.abs(values - np.median(values)), kind="stable")
    few = min(2 + n_samples // 25, n_samples // 10)
    rest, extreme = values[order[few:]], values[order[:few]]
    extreme = extreme[np.abs(extreme - rest.mean()) > _FAR_OUT * rest.std()]
    share = 1 - values[order[len(extreme) :]].var() * (1 - len(extreme) / n_samples) / values.var()
    if share > _NEARLY_ALL and (not insisted or codes_for_missing(values, least_others=1).any()):
        as_they_are = "" if insisted else " 'number' takes them as they are."
        raise InputError(
            f"{len(extreme):,} value(s) of {outcome.name!r} carry {share:.0%} of its variance: "
            f"{quote_some(map(spell, extreme))}, where most lie between {rest.min():g} and "
            f"{rest.max():g}. If they are typing errors or codes for missing, correct them or "
            f"leave those cells blank. If they are real, set `outcome` to 'ranks'.{as_they_are}"
        )


def _check_classes(outcome: Outcome, column: Column) -> None:
    n_samples, classes = len(outcome.values), outcome.classes or ()
    if len(classes) == 1:
        raise InputError(
            f"There is only one class, {classes[0]!r}, in column {outcome.name!r} "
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


def check_class_sizes(
    outcome: Outcome, least: int, losses: Sequence[Loss], may_be_amounts: bool = False
) -> None:
    """`losses` are by class. Where they made a class too small, the error names their cause."""
    sizes = dict(zip(outcome.classes or (), outcome.class_sizes(), strict=True))
    small = {name: size for name, size in sizes.items() if size < least}
    for name, size in small.items():
        own = [loss for loss in losses if loss.column == outcome.name and name in loss.counts]
        total = size + sum(loss.counts[name] for loss in own)
        if total >= least:
            causes = "; ".join(f"{loss.reason}: {loss.counts[name]:,}" for loss in own)
            raise InputError(
                f"{f'Only {size}' if size else 'None'} of the {total:,} samples of class {name!r} "
                f"can be used ({causes}), and each class needs {least}. Fill in blank cells, with "
                "a word such as 'none' where nothing applies, or do without that column. To "
                "compare only the other classes, name them in `classes`."
            )
    if small:
        listed = ", ".join(f"{name!r} ({size})" for name, size in list(small.items())[:10])
        if_amounts = " If these are amounts, set `outcome` to 'number'." if may_be_amounts else ""
        raise InputError(
            f"Too few samples in class {listed} of column {outcome.name!r}: each class needs at "
            f"least {least}. Correct the label if it is mistyped, or name the classes to keep in "
            f"`classes`.{if_amounts}"
        )


def _looks_like_ids(column: Column, n_distinct: int) -> InputError:
    return InputError(
        f"Column {column.name!r} looks like ids: it has {n_distinct:,} different values in "
        f"{len(column.codes):,} samples ({quote_some(column.spellings, 3)}). Choose the column "
        "that holds the classes or, if these are amounts, set `outcome` to 'number'."
    )
