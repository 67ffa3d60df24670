"""What the experiments share: their tables, their effort, and where their pages go."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.errors import InputError, quote_some
from q2_featsel.selectors.base import Selector
from q2_featsel.study.intake import take_in
from q2_featsel.study.study import Study
from tests.shared_data import RealTable


@dataclass(frozen=True)
class Effort:
    folds: int
    bootstraps: int
    npfs_bootstraps: int
    npfs_picks: int
    trees: int
    # Of the cross-validation behind the learning curves.
    repeats: int
    simulations: int
    noise_features: int | None
    timed_sizes: tuple[int, ...]
    # False keeps the first size of each table, and those that the paper singles out.
    every_size: bool


FULL = Effort(
    folds=10,
    bootstraps=100,
    npfs_bootstraps=25,
    npfs_picks=500,
    trees=500,
    repeats=2,
    simulations=100,
    noise_features=None,
    timed_sizes=(10, 50, 100, 250, 500),
    every_size=True,
)
QUICK = Effort(
    folds=2,
    bootstraps=3,
    npfs_bootstraps=10,
    npfs_picks=15,
    trees=40,
    repeats=1,
    simulations=2,
    noise_features=1_000,
    timed_sizes=(5, 20),
    every_size=False,
)


class AbsentTableError(Exception):
    """The experiments that need this table are left out, and the others run."""


class Run:
    def __init__(self, data: Path, output: Path, effort: Effort) -> None:
        self.data, self.output, self.effort = data, output, effort
        self._tables: dict[str, RealTable] = {}

    def table(self, name: str) -> RealTable:
        if name not in self._tables:
            for file in ("table.biom", "metadata.tsv"):
                if not (self.data / name / file).is_file():
                    raise AbsentTableError(f"the data folder has no {name}/{file}")
            self._tables[name] = RealTable(self.data / name)
        return self._tables[name]

    def column(self, name: str, column: str) -> pd.Series:
        try:
            return self.table(name).metadata[column]
        except KeyError as error:
            raise InputError(
                f"{name}/metadata.tsv needs a column {column!r}, and a row for every sample of "
                f"the table. Not found: {error}"
            ) from error

    def study(self, name: str, labels: pd.Series, classes: Sequence[str] | None = None) -> Study:
        """Samples with no label are left out."""
        real = self.table(name)
        ids: dict[str, Any] = {"sample_ids": real.sample_ids, "feature_ids": real.feature_ids}
        try:
            return take_in(real.table, labels, outcome="classes", classes=classes, **ids)
        except InputError as error:
            raise InputError(f"In {quote_some([name])}: {error}") from error

    def taxonomy(self, name: str) -> pd.Series | None:
        taxonomy = self.table(name).taxonomy
        return None if taxonomy is None else taxonomy.iloc[:, 0]

    def page(self, name: str) -> tuple[str, str]:
        """A page's folder, and its address as seen from the index."""
        return str(self.output / name), f"{name}/index.html"


def ids_of(columns: np.ndarray, study: Study) -> list[str]:
    """A selector counts columns as the file does; a study holds them in the order of their ids."""
    return study.feature_ids[np.argsort(study.columns)[columns]].tolist()


def select(selector: Selector, study: Study) -> list[str]:
    """The ids of the selected features, best first."""
    return ids_of(selector.fit_study(study).selected_, study)


def described(name: str, study: Study) -> str:
    outcome = study.outcome
    sizes = zip(outcome.classes, outcome.class_sizes(), strict=True)
    classes = ", ".join(f"{label} {size:,}" for label, size in sizes)
    n_samples, n_features = study.table.shape
    return f"{name}, {n_samples:,} samples ({classes}) and {n_features:,} features"
