"""An outcome of two classes or more, one of which is the reference."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from q2_featsel import limits
from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import (
    MOST_CODES,
    Column,
    as_number,
    casefold,
    has_padded_twins,
    spell,
)
from q2_featsel.study.outcomes.base import Outcome, indicators, looks_like_ids
from q2_featsel.study.record import Loss

# Whole labels that mean "control", the surest first, without case, spaces or punctuation.
_CONTROLS = (
    *("control", "controls", "ctrl", "healthy", "healthycontrol", "healthycontrols", "hc"),
    *("normal", "no", "negative", "false", "0", "-", "placebo", "sham", "vehicle", "untreated"),
    *("unexposed", "wildtype", "wt", "none", "never", "nonibd", "ngt", "lean", "low"),
    *("baseline", "before", "pre", "pretreatment"),
)


class Classes(Outcome):
    """The values are codes of the `classes`."""

    kind, metric, balanced_variance = "classes", "auc", 0.25
    categorical = True

    @classmethod
    def read(cls, column: Column, named: Sequence[str]) -> tuple["Classes", np.ndarray]:
        codes, names = class_codes(column, named)
        return cls(codes, column.name, names), codes >= 0

    def checked(
        self, column: Column, least: int, losses: Sequence[Loss], insisted: bool
    ) -> "Classes":
        n_samples, n_classes = len(self.values), len(self.classes)
        if n_classes == 1:
            raise InputError(
                f"There is only one class, {self.classes[0]!r}, in column {self.name!r} "
                f"({n_samples} sample(s)). Choose a column with two classes or more, and name at "
                "least two if you set `classes`."
            )
        if n_classes > max(MOST_CODES, n_samples / 2):
            raise looks_like_ids(column, n_classes)
        remedy = "Merge some, name the ones to compare in `classes`, or set `outcome` to 'number'."
        limits.check_size(f"classes in column {self.name!r}", n_classes, limits.MAX_CLASSES, remedy)
        check_class_sizes(self, least, losses, column.looks_measured())
        return self

    def targets(self) -> np.ndarray:
        """An indicator of the second of two classes, or of each of several."""
        each = indicators(self.values, max(2, len(self.classes)))
        return each if len(self.classes) > 2 else each[:, 1:]

    def effect_terms(self) -> np.ndarray:
        """An indicator of each class but the reference."""
        return indicators(self.values, max(2, len(self.classes)))[:, 1:]

    def effect_labels(self) -> list[str | None]:
        return contrast_labels(self.classes)

    def ranked(self, terms: np.ndarray) -> np.ndarray:
        return terms

    def upper_sides(self, terms: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        return terms.astype(bool)

    def side_columns(self, slopes: np.ndarray) -> dict[str, np.ndarray]:
        """The class with the highest adjusted mean rank, unless all are level."""
        highest = np.c_[np.zeros(len(slopes)), slopes].argmax(axis=1)
        names = np.array([*self.classes, np.nan], dtype=object)
        return {"higher_in": names[np.where(slopes.any(axis=1), highest, -1)]}

    def exposure(self) -> np.ndarray:
        return self.effect_terms()[:, :1] - 0.5

    def described_groups(self) -> tuple[list[str | None], np.ndarray]:
        return list(self.classes), indicators(self.values, len(self.classes))

    def correlates(self) -> dict[str, np.ndarray]:
        return {}

    def tested_terms(self) -> np.ndarray:
        return self.nameless().targets()

    def tested_signs(self) -> np.ndarray:
        """Each class against the rest, in the order of `classes`."""
        signs = indicators(pd.unique(self.values), len(self.classes)).T
        return signs if signs.shape[1] > 2 else signs[:, -1:] - signs[:, :1]

    def levels(self, most: int = 0) -> np.ndarray:
        return self.values

    def describe_samples(self, rows: np.ndarray) -> str:
        return f"class {self.classes[self.values[rows[0]]]!r}"

    def nameless(self) -> "Classes":
        """The classes that occur, numbered as they first appear."""
        codes, order = pd.factorize(self.values)
        return replace(self, values=codes, classes=tuple(self.classes[code] for code in order))

    def class_sizes(self) -> list[int]:
        return np.bincount(self.values, minlength=len(self.classes)).tolist()


def contrast_labels(classes: Sequence[str]) -> list[str | None]:
    """Every class but the reference or, where that leaves a single effect, one None."""
    return list(classes[1:]) if len(classes) > 2 else [None]


def requested_names(names: str | Sequence[object] | None, known: Sequence[str]) -> list[str]:
    """Names as a list. A text box holds several, separated by commas."""
    if names is None:
        return []
    texts = [spell(name) for name in (names if pd.api.types.is_list_like(names) else [names])]
    folded = {casefold(name) for name in known}
    parts = [[text] if casefold(text) in folded else text.split(",") for text in texts]
    return list(dict.fromkeys(spell(name) for part in parts for name in part if name.strip()))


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


def check_class_sizes(
    outcome: Outcome, least: int, losses: Sequence[Loss], may_be_amounts: bool = False
) -> None:
    """`losses` are by class. Where they made a class too small, the error names their cause."""
    sizes = dict(zip(outcome.classes, outcome.class_sizes(), strict=True))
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
