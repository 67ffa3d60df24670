"""How a selector is described, once, for the actions, `evaluate`, the docstrings and the pages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from q2_featsel import limits
from q2_featsel.parameters import (
    COUNT,
    POSITIVE_SHARE,
    Names,
    Number,
    OneOf,
    Parameter,
    Threads,
    parameter,
)
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.study.outcomes.kinds import OUTCOME_CHOICES

# From keys of citations.bib to their numbers in a text, as "[1, 2]".
Cite = Callable[..., str]

RESAMPLES = Number(1, limits.MAX_BOOTSTRAPS, whole=True)
N_FEATURES = Parameter(
    None,
    COUNT,
    "Rank this many features and test none. Unset, the data decide the number, which may be zero.",
)
FDR = Parameter(0.1, POSITIVE_SHARE, "The false discovery rate to allow.")
N_PERMUTATIONS = Parameter(
    999,
    Number(19, limits.MAX_PERMUTATIONS, whole=True),
    "Permutations of the outcome, for the permutation tests.",
)


@dataclass(eq=False, repr=False, kw_only=True)
class SelectorSettings(PreparationSettings):
    """The parameters of every selector. A selector's own dataclass adds `n_features` and more."""

    outcome: str = parameter(
        "auto",
        OneOf(OUTCOME_CHOICES),
        "How to read the outcome. 'auto' takes text and any two values as classes, and other "
        "numbers as a number; an action asks you to choose for 3 to 6 whole numbers, and a Python "
        "class takes whole numbers as classes. 'ranks' uses a number through its ranks.",
    )
    classes: Any = parameter(
        None,
        Names(),
        "Keep only these classes. The first is the reference: a positive effect means higher "
        "outside it. Default: all, with a label such as control, healthy or nonIBD first.",
    )
    n_jobs: int = parameter(
        1, Threads(), "Threads to use; 0 for every core. The result does not depend on it."
    )

    @property
    def holds_an_fdr(self) -> bool:
        """If so, features are compared by size factors: in shares, every feature would change."""
        return False


@dataclass(frozen=True, kw_only=True)
class SelectorSpec:
    """All that is known of a selector without importing scikit-learn or numba.

    The functions take an instance of `settings`.
    """

    # The action's name, and the class as "module.Class" under q2_featsel.selectors.
    action: str
    estimator: str
    settings: type[SelectorSettings]
    # The action's help.
    title: str
    description: str
    citations: Sequence[str]
    # The names by which `evaluate`, `discover` and `train` know it, and what each sets.
    presets: Mapping[str, Mapping[str, Any]]
    # As it reads in a sentence: "the lasso".
    display_name: Callable[[Any], str]
    # The method's sentences in a methods paragraph.
    methods_text: Callable[[Any, SelectionRun, Cite], str]
    # What `score` in the details is, and any remark on it.
    score_label: Callable[[Any], str]
    score_note: str = ""
    # A column of the details that has the score of the features that were not selected, too.
    score_column: str | None = None
    # What its other columns mean.
    column_notes: Mapping[str, str] = field(default_factory=dict)
    # False for the comparators, which take no groups, covariates or cohorts.
    takes_design: bool = True
    # The settings of the usage example.
    example: Mapping[str, Any] = field(default_factory=dict)

    @property
    def function_name(self) -> str:
        return self.action.replace("-", "_")

    def load(self) -> Any:
        module, _, name = self.estimator.rpartition(".")
        return getattr(import_module(f"q2_featsel.selectors.{module}"), name)
