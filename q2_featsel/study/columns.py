"""A metadata column as people type it: blanks, words for "missing", spellings and numbers."""

import re
import unicodedata
from collections.abc import Collection, Sequence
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
# Codes for "missing" in old databases: 99, -999 and so on.
_NINES = [sign * (10**digits - 1) for digits in range(1, 8) for sign in (1, -1)]
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?([t ]\d\d?:\d\d.*)?|\d{4}-(0[1-9]|1[0-2])")
_WITH_UNIT = re.compile(r"([+-]?\d*\.?\d+) ?((?:[%°]|[^\W\d_]).*)")
_AMBIGUOUS_DATE = re.compile(r"\d{1,2}[-/. ]\w+[-/. ]\d{2,4}.*|[a-z]{3,9}\.? \d{1,2},? \d{4}.*")


def spell(value: object) -> str:
    """A label as text: 1.0 is "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def casefold(value: object) -> str:
    return spell(value).casefold().replace("\N{MINUS SIGN}", "-")


def means_missing(value: object) -> bool:
    return bool(_MISSING.fullmatch(casefold(value).replace("_", " ")))


def as_number(value: object) -> float:
    text = casefold(value)
    return float(text) if _NUMBER.fullmatch(text) else np.nan


def has_padded_twins(texts: Collection[str]) -> bool:
    """Whether some are one number but for leading zeros, as 01 and 1: then they are labels."""
    whole = {text for text in texts if text.isdecimal()}
    return len({int(text) for text in whole}) < len(whole)


def codes_for_missing(
    values: np.ndarray, least_others: int, real: Sequence[int] = ()
) -> np.ndarray:
    """Which values are codes such as -999: further from the others than their range.

    None is, unless there are `least_others` distinct other values. Those in `real` never are.
    """
    nines = np.isin(values, _NINES) & ~np.isin(values, real)
    others = np.unique(values[~nines & np.isfinite(values)])
    if len(others) < least_others:
        return np.zeros(len(values), bool)
    return nines & (np.maximum(others[0] - values, values - others[-1]) > np.ptp(others))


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
        series = values if isinstance(values, pd.Series) else pd.Series(values)
        codes, distinct = pd.factorize(series)
        spellings = np.array([spell(value) for value in distinct.tolist()], dtype=object)
        if distinct.dtype.kind in "iuf":
            amounts = distinct.to_numpy(float)
        else:
            amounts = np.array([as_number(text) for text in spellings], dtype=float)

        kept = {casefold(label) for label in keep}
        measured = (~np.isnan(amounts)).sum() > MOST_CODES
        for code in np.flatnonzero(np.isnan(amounts)):
            text = casefold(spellings[code])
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

    def categories(self) -> tuple[np.ndarray, tuple[str, ...]]:
        """Codes that ignore case, in sorted order, and a spelling of each. -1 is missing."""
        keys = np.array([casefold(text) for text in self.spellings], dtype=object)
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        return np.append(codes, -1)[self.codes], tuple(self.spellings[first])

    def without_sentinels(self) -> "Column":
        """Codes such as -999 become blanks. Among a few values, one may be a category."""
        far = np.append(codes_for_missing(self.amounts, least_others=MOST_CODES + 1), False)
        codes = np.where(far[self.codes], -1, self.codes)
        return replace(self, codes=codes).subset(np.arange(len(codes)))

    def with_amounts(self) -> "Column":
        """ISO dates become days since 1970, and numbers lose a unit that they all share."""
        texts = [casefold(text) for text in self.spellings]
        is_date = np.array([bool(_ISO_DATE.fullmatch(text)) for text in texts], bool)
        if is_date.size and is_date.all():
            return self._in_days()
        if is_date.sum() > max(MOST_CODES, len(texts) / 2):
            raise InputError(
                f"Column {self.name!r} holds dates, but also {quote_some(self.spellings[~is_date])}"
                ". Write those as YYYY-MM-DD, or leave their cells blank."
            )
        parts = [match for text in texts if (match := _WITH_UNIT.fullmatch(text))]
        one_unit = len({part[2].removesuffix("s") for part in parts}) == 1
        if len(parts) == len(texts) and one_unit and np.isnan(self.amounts).all():
            return replace(self, amounts=np.array([float(part[1]) for part in parts]))
        return self

    def _in_days(self) -> "Column":
        dates = pd.to_datetime(self.spellings, format="mixed", utc=True, errors="coerce")
        if dates.hasnans:
            raise InputError(
                f"Column {self.name!r} has dates that do not exist: "
                f"{quote_some(self.spellings[dates.isna()])}. Write them as YYYY-MM-DD."
            )
        days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        return replace(self, amounts=days.to_numpy(float))

    def refuse_unclear_dates(self) -> None:
        dates = [text for text in self.spellings if _AMBIGUOUS_DATE.fullmatch(casefold(text))]
        if dates:
            raise InputError(
                f"Column {self.name!r} has dates whose order is unclear: {quote_some(dates, 3)}. "
                "Write them as YYYY-MM-DD, or as a number of days."
            )

    def looks_measured(self) -> bool:
        """Whether the column is meant to hold numbers, though some may be mistyped."""
        numeric = ~np.isnan(self.amounts)
        like_number = numeric | self._has_decimal_comma()
        if has_padded_twins(self.spellings):
            return False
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
        texts[texts] = [
            bool(_COMMA_NUMBER.fullmatch(casefold(text))) for text in self.spellings[texts]
        ]
        return texts
