"""Statistics of a whole study, as they stand in `run.json`."""

from dataclasses import dataclass

# The level at which the global permutation test must pass.
GLOBAL_LEVEL = 0.05


@dataclass(frozen=True)
class CovariateTie:
    """How one covariate goes with the outcome."""

    name: str
    categorical: bool
    # From 0, none, to 1; and the name of that statistic.
    association: float
    measure: str
    # None where either changes within groups, whose samples are not independent.
    p_value: float | None
    # The headings of `values`.
    rows: list[str]
    columns: list[str]
    # Counts of levels by classes; or, where one side is a number, its quartiles.
    values: list[list[float]]


@dataclass(frozen=True)
class Detectable:
    """The smallest effects that a study finds, with this `power`, in a lone marker.

    For a number, effects are per standard deviation. None means that no effect is large enough,
    or that the table has no such effect.
    """

    power: float
    n_tests: int
    n_units: int
    # Of the features whose spread gave the figures: those present in nearest half the samples.
    prevalence: float
    # In such a feature's abundance where present; not a logarithm.
    fold_change: float | None
    # Between two prevalences that lie on either side of one half.
    prevalence_difference: float | None
