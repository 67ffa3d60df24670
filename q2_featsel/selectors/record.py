"""The typed result of a selection. The fields' names are the keys of `run.json`."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from q2_featsel.stats.records import GLOBAL_LEVEL, CovariateTie, Detectable
from q2_featsel.study.record import NormalisationRecord, StudyRecord
from q2_featsel.study.scale import Scale, declared_scale


@dataclass(frozen=True)
class GlobalTest:
    """The global permutation test: is the table associated with the outcome at all?"""

    # What was compared, as it reads in a sentence.
    statistic: str
    observed: float
    permuted: list[float]
    p_value: float
    passed: bool
    # The least that the permutations could give: in a small study, some repeat the real outcome.
    lowest_p_value: float | None = None

    @property
    def could_pass(self) -> bool:
        return self.lowest_p_value is None or self.lowest_p_value <= GLOBAL_LEVEL


@dataclass(frozen=True)
class FrequencyCurve:
    """How many bootstraps picked each feature, most first."""

    n_bootstraps: int
    picks: int
    # The lowest count that is kept, if any is.
    threshold: int | None
    published_threshold: int
    observed: list[int]
    # The same for each permutation that competed for the picks.
    permuted: list[list[int]]

    @staticmethod
    def length(n_selected: int) -> int:
        """How many features are listed."""
        return max(200, 2 * n_selected)


@dataclass(frozen=True)
class TuningCurve:
    """The held-out loss at each lambda."""

    strength: list[float]
    loss: list[float]
    loss_se: list[float]
    n_features: list[int]
    chosen: float
    loss_name: str


@dataclass(frozen=True)
class CoefficientPaths:
    strength: list[float]
    # By feature id.
    coefficients: dict[str, list[float]]
    chosen: float | None = None
    # With several classes, the one whose path is kept for each feature.
    classes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ScreeningRound:
    round: int
    entered: list[str]
    left: list[str]
    size: int
    criterion: float


@dataclass
class Curves:
    """How the answer was reached. A selector fills in those that it has."""

    global_test: GlobalTest | None = None
    frequency: FrequencyCurve | None = None
    cv: TuningCurve | None = None
    paths: CoefficientPaths | None = None
    rounds: list[ScreeningRound] | None = None
    # The name of the rounds' criterion.
    rounds_criterion: str | None = None


@dataclass
class Resolved:
    """The settings that the data decided. Each selector fills in its own; pages keep this order."""

    abundance: str = "auto"
    n_permutations: int | None = None
    size_factor_features: int | None = None  # Only in format 2.
    # Of the bootstraps. `least_count` is the lowest at which a q-value alone keeps a feature.
    null_share: float | None = None
    picks: int | None = None
    kept_by_q_value: int | None = None
    least_count: int | None = None
    # Of the linear models. `group_centring` is the share of each group's mean that was taken off.
    loss: str | None = None
    several_classes: str | None = None
    group_centring: float | None = None
    weighted_by_group: bool | None = None
    folds: int | None = None
    strength: float | None = None
    screen_size: int | None = None
    criterion: str | None = None
    # Unset where the rule on cohorts was not applied.
    n_resting_on_one_cohort: int | None = None
    pseudocount: float | None = None


@dataclass(frozen=True)
class FeatureCounts:
    total: int
    eligible: int
    # The fewest samples that an eligible feature is in, if that is known.
    min_present: int = 1


@dataclass(frozen=True, kw_only=True)
class SelectionRun(StudyRecord):
    action: str
    version: str
    # The versions of Python and the libraries, by name.
    software: dict[str, str] = field(default_factory=dict)
    # False for a ranking, whose length the user chose.
    tested: bool
    n_selected: int
    settings: dict[str, Any]
    resolved: Resolved
    features: FeatureCounts
    curves: Curves = field(default_factory=Curves)
    # These three come with the details; a fit alone leaves them out.
    covariate_ties: list[CovariateTie] = field(default_factory=list)
    detectable: Detectable | None = None
    normalisation: NormalisationRecord | None = None

    @property
    def scale(self) -> Scale:
        """As the settings declared it."""
        return declared_scale(self.resolved.abundance)

    def notices(self) -> list[str]:
        subsampling = self.normalisation.notice() if self.normalisation else ""
        return [*super().notices(), *([subsampling] if subsampling else [])]


@dataclass(frozen=True)
class Details:
    """A row for each feature, and the record of the run."""

    features: pd.DataFrame
    run: SelectionRun
    # With cohorts: a row for each marker in each cohort.
    cohorts: pd.DataFrame | None = None
