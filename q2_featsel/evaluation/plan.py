"""What an evaluation tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from q2_featsel.errors import InputError, check_choice
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.parameters import Flag, Number, document_parameters, parameter
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.selectors.catalogue import PRESETS, ConfiguredSelector
from q2_featsel.selectors.spec import FDR, N_PERMUTATIONS

# The size that stands for "as many as the selector gives when `n_features` is left alone".
OWN_SIZE = 0
MAX_FOLDS = 100
MAX_REPEATS = 1_000
MAX_SIZE = 1_000

# The model that `train` ships.
WEIGHTED_RIDGE = "weighted-ridge"
PAPERS_CLASSIFIERS = ("svm", "logistic", "lda", "naive-bayes")
CLASSIFIERS = (WEIGHTED_RIDGE, *PAPERS_CLASSIFIERS)


@dataclass
class Plan(PreparationSettings):
    """The grid of selectors, sizes and classifiers, and the protocols to run it under.

    Parameters
    ----------
    selectors : sequence of str, default=("jmi", "lasso")
        The names that the action `evaluate` takes. "auto" leaves the features to the
        weighted ridge, as `train` does.
    sizes : sequence of int, default=(5, 10, 20, 50)
        Signature sizes. 0 leaves the size to the selector.
    classifiers : sequence of str, default=("svm", "logistic", "lda", "naive-bayes")
        Any of these, and "weighted-ridge", the model that `train` ships.
    options : mapping, optional
        For a selector's name, more parameters of its class, as in ``{"jmi": {"bins": 5}}``.
    {parameters}

    Examples
    --------
    >>> Plan(["npfs"], [0], fdr=0.05).selector("npfs").settings["fdr"]
    0.05
    """

    selectors: Sequence[str] = ("jmi", "lasso")
    sizes: Sequence[int] = (5, 10, 20, 50)
    classifiers: Sequence[str] = PAPERS_CLASSIFIERS
    folds: int = parameter(
        10,
        Number(2, MAX_FOLDS, whole=True),
        "Folds of the cross-validation; fewer where a class has too few samples or groups.",
    )
    repeats: int = parameter(
        1,
        Number(1, MAX_REPEATS, whole=True),
        "How often to repeat it with other folds. Repeats steady the score.",
    )
    learning_curve: bool = parameter(
        False, Flag(), "Also score against the number of training samples."
    )
    select_first: bool = parameter(
        False, Flag(), "Also show how much selecting on all samples first would overstate."
    )
    grid_only: bool = parameter(
        False, Flag(), "Score the grid alone, without the choice of the best and the baselines."
    )
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    fdr: float = FDR.field()
    n_permutations: int = N_PERMUTATIONS.field()

    def __post_init__(self) -> None:
        for name in ("selectors", "sizes", "classifiers"):
            if isinstance(getattr(self, name), str | int) or not len(getattr(self, name)):
                raise InputError(
                    f"`{name}` is {getattr(self, name)!r}. Give a list of one or more."
                )
        for name in self.selectors:
            check_choice("selector", name, [*PRESETS, OWN_CHOICE])
        for name in self.options:
            check_choice("selector in `options`", name, self.selectors)
        for name in self.classifiers:
            check_choice("classifier", name, CLASSIFIERS)
        for size in self.sizes:
            Number(OWN_SIZE, MAX_SIZE, whole=True).check("sizes", size)
        Number(0, whole=True).check("random_state", self.random_state)
        self.check_settings()
        self.selectors = list(dict.fromkeys(self.selectors))
        self.classifiers = list(dict.fromkeys(self.classifiers))
        self.sizes = sorted(set(map(int, self.sizes)))

    def selector(self, name: str, size: int = OWN_SIZE) -> ConfiguredSelector:
        """One of `selectors`, as each fold runs it."""
        shared = [*(each.name for each in fields(PreparationSettings)), "fdr", "n_permutations"]
        selector = ConfiguredSelector.named(name, {key: getattr(self, key) for key in shared})
        sized = {} if size == OWN_SIZE else {"n_features": size}
        return selector.having(**{**self.options.get(name, {}), **sized})


document_parameters(Plan)
