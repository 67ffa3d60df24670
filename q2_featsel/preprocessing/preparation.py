"""What is done to a study before any method sees it: choosing its rows, and matching depth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from q2_featsel.preprocessing.counts import holds_whole_numbers
from q2_featsel.preprocessing.depth import DepthMatcher
from q2_featsel.preprocessing.level import Level
from q2_featsel.preprocessing.normalisation import Normalised, normalise
from q2_featsel.preprocessing.pseudocount import has_pseudocount, without_pseudocount
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.study.intake import EMPTY_SAMPLE
from q2_featsel.study.scale import Scale
from q2_featsel.study.study import Study

_FEWEST_READS, _SHARE_OF_MEDIAN = 100, 0.02
FAILED_SAMPLE = f"Under {_FEWEST_READS} reads, and under {_SHARE_OF_MEDIAN:.0%} of the median depth"
_PSEUDOCOUNT = (
    "The table has no zeros, and its samples repeat their smallest value. That was taken as a "
    "pseudocount and removed, as it would make shallow samples look richer in rare features."
)


@dataclass(frozen=True)
class Prepared:
    """A training study, and what was learnt from it."""

    # With the values as given, which are what tables and figures describe.
    given: Study
    matched: Study
    depth: DepthMatcher = DepthMatcher()
    seed: int = 0
    corrects_depth: bool = False

    @cached_property
    def normalised(self) -> Normalised:
        """For tests and effects. It uses the outcome, so no model may rest on it."""
        return normalise(self.matched, self.seed, self.corrects_depth)

    def on_scale(self, declared: Scale) -> "Prepared":
        """For a selector that reads the values otherwise than the others in its fold."""
        if isinstance(self.given.scale, type(declared)):
            return self
        given, matched = self.given.on_scale(declared), self.matched.on_scale(declared)
        return replace(self, given=given, matched=matched)


def choose_rows(study: Study, settings: PreparationSettings) -> tuple[Study, Level]:
    """The usable part of a study. This needs no labels, so folds may be cut afterwards."""
    had_pseudocount = settings.corrects_depth and has_pseudocount(study.table)
    if had_pseudocount:
        notes = [*study.notes, _PSEUDOCOUNT]
        study = replace(study, table=without_pseudocount(study.table), notes=notes)
    ids = study.feature_ids
    level = replace(
        Level.fit(study.table, study.scale, ids, settings.level), pseudocount=had_pseudocount
    )
    columns = level.columns(ids)
    if len(columns) < len(ids):
        study = replace(study.keep_features(columns), level=level.describe(ids, columns))
    if settings.table_scale.has_depth:
        totals = study.totals
        unusable = {EMPTY_SAMPLE: totals == 0}
        if settings.corrects_depth and totals.any():
            unusable[FAILED_SAMPLE] = _failed(study, totals)
        study = study.leave_out(unusable)
    return study.on_scale(settings.table_scale), level


def _failed(study: Study, totals: np.ndarray) -> np.ndarray:
    """A handful of reads makes nearly every feature absent, and the rest dominant."""
    few = totals < min(_FEWEST_READS, _SHARE_OF_MEDIAN * np.median(totals[totals > 0]))
    counted = few.any() and study.table.data.max() > 1 and holds_whole_numbers(study.table)
    return few & counted


def prepare(study: Study, settings: PreparationSettings, seed: int) -> Prepared:
    """For a study whose rows are chosen. This uses the outcome, so each fold does it anew."""
    if not settings.corrects_depth:
        return Prepared(study, study, seed=seed)
    depth, matched = DepthMatcher.fit_transform(study, seed)
    return Prepared(study, matched, depth, seed, corrects_depth=True)
