"""Finding how far a correction for depth must go, where the counts alone do not say."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.depth_targets import depth_levels
from q2_featsel.preprocessing.lowest import richness
from q2_featsel.preprocessing.subsampling import Censor, Subsampler
from q2_featsel.study.covariates import cross, group_means, members
from q2_featsel.study.study import Study
from q2_featsel.study.tables import sample_totals, take

_ENTRIES_TRIED = 200_000
# The ranges are narrow, so that a real difference in richness is not matched away.
_POWERS = (0.6, 0.8, 1.0, 1.25, 1.5, 1.8, 2.2)
_BANDS = 4
_TRIMMINGS = 5
_STRICTNESSES = (0.0, 0.5, 1.0, 1.5)
# A higher floor comes from a filter, which drops exactly the counts below it.
_HIGHEST_DENOISER_FLOOR = 4
# A value above this quantile is safely detected.
_WELL_DETECTED = 0.7
_SIGNIFICANT = 2  # Standard errors.


def calibrate_censoring(study: Study, censor: Censor, shares: np.ndarray) -> Censor:
    """Set how hard to censor, so that the classes keep equally many features of each prevalence.

    A feature's smallest value overstates its limit if it is rare, and understates it if common.
    """
    columns, sizes = _some_columns(study), np.diff(study.table.indptr)
    columns = columns[np.argsort(sizes[columns], kind="stable")]
    entries = np.cumsum(sizes[columns])
    bands = [columns[rows] for rows in members((entries - 1).clip(0) * _BANDS // entries[-1])]
    powers = [_power(study, censor, shares, np.sort(band)) for band in bands]
    centres = [np.average(np.log1p(sizes[band]), weights=sizes[band]) for band in bands]
    return replace(censor, powers=np.interp(np.log1p(sizes), centres, powers))


def _power(
    study: Study, reduce: Subsampler | Censor, shares: np.ndarray, columns: np.ndarray
) -> float:
    """The power of the shares at which the classes show equally many unchanged features."""
    part, trial = take(study.table, columns=columns), reduce.of_columns(columns)
    losses = _excess_losses(study, shares)
    usual = _usual_features(trial(part, shares), losses)

    def excess(power: float) -> float:
        return float(losses @ (trial(part, shares**power).astype(bool) @ usual))

    return _root(excess, _POWERS)


def _usual_features(table: sparse.csc_array, losses: np.ndarray) -> np.ndarray:
    """1 for a feature whose presence differs between the classes as most do, and 0 for a marker."""
    prevalence = np.diff(table.indptr) / table.shape[0]
    errors = np.sqrt(prevalence * (1 - prevalence)) * np.linalg.norm(losses)
    z = losses @ table.astype(bool) / np.where(errors > 0, errors, np.inf)
    usual = errors > 0
    for _ in range(_TRIMMINGS if usual.any() else 0):
        centre = np.quantile(z[usual], 0.5, method="lower")
        usual = (errors > 0) & (np.abs(z - centre) < _SIGNIFICANT)
    return 1.0 * (usual | (errors == 0))


def calibrate_subsampling(
    study: Study, subsample: Subsampler, shares: np.ndarray
) -> tuple[Subsampler, np.ndarray]:
    """How to subsample, and the share of each sample's reads to keep."""
    reads = subsample.reads
    if not reads.exact:
        return subsample, shares ** _power(study, subsample, shares, _some_columns(study))
    if reads.floor == 1:
        return subsample, shares
    part, losses = take(study.table, columns=_some_columns(study)), _excess_losses(study, shares)

    def allowing_for_floor(trial: Subsampler) -> np.ndarray:
        """Larger shares, which give the wanted depths once counts under the floor are gone."""
        wanted, raised = sample_totals(part) / reads.units * shares, shares
        for _ in range(2):
            got = sample_totals(trial(part, raised))
            raised = np.clip(raised * (wanted + 1) / (got + 1), shares, 1)
        return raised

    def excess_of_low_counts(strictness: float) -> float:
        """By how many standard errors the subsampled classes have more low counts."""
        trial = replace(subsample, strictness=strictness)
        low = _low_count_share(trial(part, allowing_for_floor(trial)))
        noise = np.linalg.norm(losses * (low - group_means(low, _classes(study))))
        return float(losses @ low / max(noise, 1e-12))

    if reads.floor <= _HIGHEST_DENOISER_FLOOR and excess_of_low_counts(0) > _SIGNIFICANT:
        subsample = replace(subsample, strictness=_root(excess_of_low_counts, _STRICTNESSES))
    return subsample, allowing_for_floor(subsample)


def _some_columns(study: Study) -> np.ndarray:
    return np.arange(0, study.table.shape[1], 1 + study.table.nnz // _ENTRIES_TRIED)


def _classes(study: Study) -> np.ndarray:
    return cross(depth_levels(study.outcome), study.depth_strata)


def _excess_losses(study: Study, shares: np.ndarray) -> np.ndarray:
    """How much more each sample's class loses than the others of its stratum.

    It is averaged by class, since a single sample's share also reflects the noise in its depth.
    """
    losses = group_means(-np.log(shares), _classes(study))
    return losses - group_means(losses, study.depth_strata)


def _root(excess: Callable[[float], float], tried: Sequence[float]) -> float:
    """Where a falling function passes zero, or the nearer end of the range."""
    found = [excess(tried[0])]
    while found[-1] > 0 and len(found) < len(tried):
        found.append(min(excess(tried[len(found)]), found[-1]))
    return float(np.interp(0, -np.array(found), tried[: len(found)]))


def _low_count_share(counts: sparse.csc_array) -> np.ndarray:
    """The share of each sample's counts that are low. A real loss of richness leaves it alone."""
    low = counts.data <= np.quantile(counts.data, _WELL_DETECTED) if counts.nnz else None
    return np.bincount(counts.indices, low, counts.shape[0]) / np.maximum(richness(counts), 1)
