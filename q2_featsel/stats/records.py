"""Statistics of a whole study, as they stand in `run.json`."""

from dataclasses import dataclass

# The level at which the global permutation test must pass.
GLOBAL_LEVEL = 0.05


@dataclass(frozen=True)
class CovariateTie:
    """How one covariate goes with the outcome.

    Attributes
    ----------
    name : str
    categorical : bool
    association : float
        From 0, none, to 1.
    measure : str
        The name of that statistic.
    p_value : float or None
        None where either changes within groups, whose samples are not independent.
    rows, columns : list of str
        The headings of `values`.
    values : list of list of float
        Counts of levels by classes; or, where one side is a number, its quartiles.
    """

    name: str
    categorical: bool
    association: float
    measure: str
    p_value: float | None
    rows: list[str]
    columns: list[str]
    values: list[list[float]]


@dataclass(frozen=True)
class Detectable:
    """The smallest effects that a study finds, with this `power`, in a lone marker.

    For a number, effects are per standard deviation. None means that no effect is large enough,
    or that the table has no such effect.

    Attributes
    ----------
    power : float
    n_tests, n_units : int
    prevalence : float
        Of the features whose spread gave the figures: those present in nearest half the samples.
    fold_change : float or None
        In such a feature's abundance where present; not a logarithm.
    prevalence_difference : float or None
        Between two prevalences that lie on either side of one half.
    """

    power: float
    n_tests: int
    n_units: int
    prevalence: float
    fold_change: float | None
    prevalence_difference: float | None
