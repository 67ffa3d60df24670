"""What is done to a study before any method sees it: choosing its rows, and matching depth."""

from dataclasses import dataclass

from q2_featsel.preprocessing.depth import DepthMatcher
from q2_featsel.preprocessing.level import Level
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.study.intake import EMPTY_SAMPLE
from q2_featsel.study.study import Study
from q2_featsel.study.tables import sample_totals


@dataclass(frozen=True)
class Prepared:
    """A training study, and what was learnt from it."""

    # With the values as given, which are what tables and figures describe.
    given: Study
    matched: Study
    depth: DepthMatcher


def choose_rows(study: Study, settings: PreparationSettings) -> tuple[Study, Level]:
    """The usable part of a study. This needs no labels, so folds may be cut afterwards."""
    level = Level.fit(study.table, study.feature_ids, settings.level)
    columns = level.columns(study.feature_ids)
    if len(columns) < len(study.feature_ids):
        study = study.keep_features(columns)
        study = study.leave_out(sample_totals(study.table) == 0, EMPTY_SAMPLE)
    return study, level


def prepare(study: Study, settings: PreparationSettings, seed: int) -> Prepared:
    """For a study whose rows are chosen. This uses the outcome, so each fold does it anew."""
    if not settings.corrects_depth:
        return Prepared(study, study, DepthMatcher())
    depth, matched = DepthMatcher.fit_transform(study, seed)
    return Prepared(study, matched, depth)
