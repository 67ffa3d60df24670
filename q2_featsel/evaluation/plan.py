"""What an evaluation tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from q2_featsel.errors import InputError, check_choice
from q2_featsel.evaluation.catalogue import CLASSIFIERS, SELECTORS
from q2_featsel.limits import check_range
from q2_featsel.selectors.catalogue import ConfiguredSelector

# The size that stands for "as many as the selector gives when `n_features` is left alone".
OWN_SIZE = 0
MAX_FOLDS = 100
MAX_REPEATS = 1_000
MAX_SIZE = 1_000


@dataclass
class Plan:
    """The grid of selectors, sizes and classifiers, and the protocols to run it under.

    Parameters
    ----------
    selectors, classifiers : sequence of str
        Names from `catalogue.SELECTORS` and `catalogue.CLASSIFIERS`.
    sizes : sequence of int
        Signature sizes. 0 leaves the size to the selector.
    folds, repeats : int
        There are fewer folds where a class has too few samples, or groups, for that many.
    learning_curve : bool
        Also train on parts of each training fold.
    select_first : bool
        Also select on all samples and cross-validate only the classifier, which overstates.
    grid_only : bool
        Score the grid alone: no choice of the best, no baselines, no run times by size.
    options : mapping
        For a selector's name, more parameters of its class, as in ``{"jmi": {"bins": 5}}``.

    The other parameters are those that all selectors share.
    """

    selectors: Sequence[str] = ("jmi", "lasso")
    sizes: Sequence[int] = (5, 10, 20, 50)
    classifiers: Sequence[str] = CLASSIFIERS
    folds: int = 10
    repeats: int = 1
    learning_curve: bool = False
    select_first: bool = False
    grid_only: bool = False
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    level: str = "auto"
    abundance: str = "auto"
    min_prevalence: float = 0.0
    min_abundance: float = 0.0
    depth_correction: str = "auto"
    random_state: int = 0

    def __post_init__(self) -> None:
        for name in ("selectors", "sizes", "classifiers"):
            if isinstance(getattr(self, name), str | int) or not len(getattr(self, name)):
                raise InputError(
                    f"`{name}` is {getattr(self, name)!r}. Give a list of one or more."
                )
        for name in self.selectors:
            check_choice("selector", name, SELECTORS)
        for name in self.options:
            check_choice("selector in `options`", name, self.selectors)
        for name in self.classifiers:
            check_choice("classifier", name, CLASSIFIERS)
        for size in self.sizes:
            check_range("sizes", size, OWN_SIZE, MAX_SIZE, whole=True)
        check_range("folds", self.folds, 2, MAX_FOLDS, whole=True)
        check_range("repeats", self.repeats, 1, MAX_REPEATS, whole=True)
        check_range("random_state", self.random_state, 0, whole=True)
        self.selectors = list(dict.fromkeys(self.selectors))
        self.classifiers = list(dict.fromkeys(self.classifiers))
        self.sizes = sorted(set(map(int, self.sizes)))

    @property
    def corrects_depth(self) -> bool:
        return self.depth_correction == "auto" and self.abundance != "raw"

    def selector(self, name: str, size: int) -> Any:
        """An unfitted selector. It leaves depth alone, which each fold matches once for all."""
        settings = {
            "abundance": self.abundance,
            "min_prevalence": self.min_prevalence,
            "min_abundance": self.min_abundance,
            "random_state": self.random_state,
            **self.options.get(name, {}),
            **({} if size == OWN_SIZE else {"n_features": size}),
        }
        return ConfiguredSelector.named(name).having(**settings, depth_correction="none").build()
