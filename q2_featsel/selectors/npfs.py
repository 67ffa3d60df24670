"""Neyman-Pearson feature selection, calibrated against permutations of the outcome."""

from q2_featsel.selectors.base import Selector
from q2_featsel.selectors.greedy import GreedySearch
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.resampling import select_by_frequency
from q2_featsel.selectors.specs.npfs import MIN_PRESENT, SPEC, TWO_PART, NPFSSettings
from q2_featsel.selectors.two_part import select_by_association


class NPFSSelector(NPFSSettings, Selector):
    """Find the features that matter, and how many there are.

    By default each feature's presence and rank are tested against permutations of the outcome,
    and those within the false discovery rate are ordered by how often bootstraps pick them. With
    an information criterion, the real outcome competes for each bootstrap's picks with
    permutations of itself. Nothing is selected unless a global permutation test passes.

    {parameters and attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(NPFSSelector().fit(data.table, data.labels).selected_) >= set(data.markers)
    True
    """

    spec = SPEC
    all_effects = True

    @property
    def min_present(self) -> int:  # type: ignore[override]
        return MIN_PRESENT if self.criterion == TWO_PART else 1

    def _select(self, problem: Problem) -> Selection:
        if self.criterion == TWO_PART:
            return select_by_association(problem, self)
        search = GreedySearch(problem, self, self.criterion)
        extra_picks_are_free = self.criterion == "mim"
        return select_by_frequency(
            problem, search.run, self, self.alpha, self.bias, extra_picks_are_free
        )
