"""Keeping count of the samples that are left out, by reason, class and cohort."""

from collections.abc import Sequence

import numpy as np

from q2_featsel.errors import InputError
from q2_featsel.study.columns import Column
from q2_featsel.study.record import Loss


class SampleFilter:
    """The rows of the input that are still in, and why each of the others is out."""

    def __init__(
        self,
        ids: np.ndarray,
        order: np.ndarray | None = None,
        remedy: str = "Check the table and the columns chosen.",
    ) -> None:
        """`remedy` ends the error that is raised when no sample is left."""
        self.ids, self.remedy = ids, remedy
        self.rows = np.arange(len(ids)) if order is None else order
        self.dropped: dict[str, np.ndarray] = {}

    def drop(self, unusable: np.ndarray, reason: str) -> None:
        """`unusable` has one entry for each row of the input."""
        unusable = unusable[self.rows]
        if unusable.any():
            self.dropped[reason], self.rows = self.rows[unusable], self.rows[~unusable]
        if not len(self.rows):
            counts = "; ".join(f"{why}: {len(rows):,}" for why, rows in self.dropped.items())
            raise InputError(f"No sample is left to analyse ({counts}). {self.remedy}")

    def drop_blanks(self, *columns: Column) -> None:
        for column in columns:
            self.drop(column.missing, f"No value for '{column.name}'")

    @property
    def left_out(self) -> dict[str, list[str]]:
        return {why: list(map(str, self.ids[rows])) for why, rows in self.dropped.items()}

    def losses(self, column: str, codes: np.ndarray, names: Sequence[str]) -> list[Loss]:
        """`codes` index `names` for each row of the input, and are -1 where it has no value."""

        def count(rows: np.ndarray) -> dict[str, int]:
            sizes = np.bincount(codes[rows] + 1, minlength=len(names) + 1)[1:]
            return {name: int(size) for name, size in zip(names, sizes, strict=True) if size}

        losses, left = [], count(self.rows)
        for reason, rows in self.dropped.items():
            if lost := count(rows):
                gone = [name for name in lost if name not in left]
                losses.append(Loss(reason, column, lost, gone))
        return losses
