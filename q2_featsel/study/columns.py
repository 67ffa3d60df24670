"""A metadata column as people type it: blanks, words for "missing", spellings and numbers."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.errors import InputError, quote_some

# "none" and "-" are not here: people use them for "no treatment" and "negative".
_MISSING = re.compile(
    r"|na|n/a|n\.a\.?|#n/a|<na>|nan|null|\?|unknown|unspecified|no data|restricted access"
    r"|missing(:.*)?|not (provided|collected|applicable|available|recorded|reported|known)"
    r"|#(div/0!|value!|ref!|num!|name\?)"
)
_MISSING_NUMBER = re.compile(r"-+|\.|none|nd|n\.d\.?")
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)")
_COMMA_NUMBER = re.compile(r"[+-]?([\d. ]*,[\d,.]+(e[+-]?\d+)?|\d{1,3}([ .'’]\d{3})+(\.\d+)?)")
# More distinct values than this are a measurement, not a set of codes.
MOST_CODES = 6


def spell(value: object) -> str:
    """A label as text: 1.0 is "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def fold(value: object) -> str:
    return spell(value).casefold().replace("\N{MINUS SIGN}", "-")


def means_missing(value: object) -> bool:
    return bool(_MISSING.fullmatch(fold(value).replace("_", " ")))


def as_number(value: object) -> float:
    text = fold(value)
    return float(text) if _NUMBER.fullmatch(text) else np.nan


@dataclass(frozen=True)
class Column:
    """`codes` index the distinct `spellings`, and are -1 where the value is missing."""

    name: str
    codes: np.ndarray
    spellings: np.ndarray
    # The number that each spelling stands for; NaN for text.
    amounts: np.ndarray
    declared_categorical: bool

    @classmethod
    def read(cls, values: Any, default_name: str, keep: Collection[str] = ()) -> "Column":
        """Values in `keep` count as given, even where they are a word for "missing"."""
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        series = values if isinstance(values, pd.Series) else pd.Series(values)
        codes, distinct = pd.factorize(series)
        spellings = np.array([spell(value) for value in distinct.tolist()], dtype=object)
        if distinct.dtype.kind in "iuf":
            amounts = distinct.to_numpy(float)
        else:
            amounts = np.array([as_number(text) for text in spellings], dtype=float)

        kept, measured = {fold(label) for label in keep}, (~np.isnan(amounts)).sum() > MOST_CODES
        for code in np.flatnonzero(np.isnan(amounts)):
            text = fold(spellings[code])
            missing = means_missing(text) or (measured and _MISSING_NUMBER.fullmatch(text))
            if missing and text not in kept:
                codes[codes == code] = -1
        name = series.name if isinstance(series.name, str) else default_name
        declared = isinstance(series.dtype, pd.CategoricalDtype)
        return cls(name, codes, spellings, amounts, declared).subset(np.arange(len(codes)))

    @property
    def missing(self) -> np.ndarray:
        return self.codes < 0

    def subset(self, rows: np.ndarray) -> "Column":
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        codes = np.where(codes >= 0, np.searchsorted(used, codes), -1)
        return replace(
            self, codes=codes, spellings=self.spellings[used], amounts=self.amounts[used]
        )

    def folded_codes(self) -> np.ndarray:
        """Codes that ignore case, in sorted order. No value may be missing."""
        keys = np.array([fold(text) for text in self.spellings], dtype=object)
        return np.unique(keys, return_inverse=True)[1][self.codes]

    def looks_measured(self) -> bool:
        """Whether the column is meant to hold numbers, though some may be mistyped."""
        numeric = ~np.isnan(self.amounts)
        like_number = numeric | self._has_decimal_comma()
        if like_number.all():
            return True
        return bool(like_number.sum() > MOST_CODES and like_number.mean() > 0.5)

    def numbers(self, other_remedy: str = "") -> np.ndarray:
        """Each sample's value, or the reason why the column is not made of numbers."""
        values = self.amounts
        commas = self._has_decimal_comma()
        if commas.any():
            raise InputError(
                f"Column {self.name!r} has decimal commas or thousands separators: "
                f"{quote_some(self.spellings[commas], 3)}. Write numbers with a decimal point "
                f"and no separators, such as 1234.5{other_remedy}."
            )
        if not np.isfinite(values).all():
            raise InputError(
                f"Column {self.name!r} has values that are not finite numbers: "
                f"{quote_some(self.spellings[~np.isfinite(values)])}. Replace them with numbers "
                f"or leave those cells blank{other_remedy}."
            )
        return np.append(values, np.nan)[self.codes]

    def _has_decimal_comma(self) -> np.ndarray:
        texts = np.isnan(self.amounts)
        texts[texts] = [bool(_COMMA_NUMBER.fullmatch(fold(text))) for text in self.spellings[texts]]
        return texts
