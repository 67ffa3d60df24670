"""Whether depth goes with the outcome, and the depth that each sample is brought down to."""

import numpy as np
from scipy import stats

from q2_featsel.errors import InputError
from q2_featsel.study.covariates import cross, members
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.significance import rank_test
from q2_featsel.study.study import Study

# No sample is subsampled below this share of the median depth.
FLOOR = 0.1
# A class with less than this share of another's median depth is refused.
LOWEST_RATIO = 0.05


def depth_levels(outcome: Outcome) -> np.ndarray:
    """The classes that are matched. A number is cut into up to ten."""
    return outcome.levels(int(np.clip(len(outcome.values) // 12, 2, 10)))


def depth_p_value(depths: np.ndarray, study: Study) -> float:
    groups, strata = study.design.groups, study.depth_strata
    # The last digits of depths that were worked out from shares are no evidence.
    depths = np.log(depths).round(9)
    # Differences between subjects can hide a steady one between each subject's visits.
    layouts = [strata] if groups is None else [strata, cross(groups, strata)]
    tests = (rank_test(depths[:, None], study.outcome, each) for each in layouts)
    return min(float(test.p_values[0]) for test in tests)


def shares_to_keep(depths: np.ndarray, study: Study) -> np.ndarray:
    """The share of each sample's reads that matches the shallowest class, quantile by quantile."""
    levels, strata = depth_levels(study.outcome), study.depth_strata
    shallowest = min(np.median(depths[rows]) for rows in members(levels))
    floor = min(FLOOR * np.median(depths), shallowest / 2)
    targets = depths.copy()
    # Within strata: across them, subsampling by class would tie depth to the outcome inside each.
    for stratum in members(strata):
        by_level = [stratum[rows] for rows in members(levels[stratum])]
        # A class that is one or two near-empty samples here must not set the others' depth.
        references = [rows for rows in by_level if len(rows) > 2 or depths[rows].min() > floor]
        for rows in by_level:
            quantiles = (stats.rankdata(depths[rows], "ordinal") - 0.5) / len(rows)
            for reference in references:
                matched = np.quantile(depths[reference], quantiles, method="hazen")
                targets[rows] = np.minimum(targets[rows], np.maximum(matched, floor))
    return targets / depths


def check_matchable(depths: np.ndarray, outcome: Outcome) -> None:
    by_level = members(depth_levels(outcome))
    medians = [float(np.median(depths[rows])) for rows in by_level]
    if min(medians) >= LOWEST_RATIO * max(medians):
        return
    shallowest, deepest = (
        outcome.describe_samples(by_level[end(medians)]) for end in (np.argmin, np.argmax)
    )
    raise InputError(
        f"Sequencing depth differs too much to be matched: the median is {min(medians):,.0f} reads "
        f"in {shallowest} and {max(medians):,.0f} in "
        f"{deepest}. Remove the failed samples or rarefy the table to "
        "one depth (`qiime feature-table rarefy`). If the totals are not sequencing depths, set "
        "`depth_correction` to 'none'."
    )
