"""Finding how far a correction for depth must go, where the counts alone do not say."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.depth_targets import depth_levels
from q2_featsel.preprocessing.subsampling import Censor, Subsampler
from q2_featsel.study.covariates import cross
from q2_featsel.study.study import Study
from q2_featsel.study.tables import sample_totals, take

_ENTRIES_TRIED = 200_000
# The ranges are narrow, so that a real difference in richness is not matched away.
_POWERS = (0.6, 0.8, 1.0, 1.25, 1.5, 1.8, 2.2)
_STRICTNESSES = (0.0, 0.5, 1.0, 1.5)
# Denoisers' floors are at most this. A higher one is a filter's, which is sharp.
_DENOISED = 4
# A value above this quantile is safely detected.
_WELL_DETECTED = 0.7
# Standard errors.
_SIGNIFICANT = 2


def calibrate(
    study: Study, reduce: Subsampler | Censor, shares: np.ndarray
) -> tuple[Subsampler | Censor, np.ndarray]:
    """Try the correction on some features. Gives it, and the share to keep of each sample."""
    table = study.table
    columns = np.arange(0, table.shape[1], 1 + table.nnz // _ENTRIES_TRIED)
    part, trial = take(table, columns=columns), reduce.of_columns(columns)
    cells = study.design.cells
    # By class, not by sample: within a class, what is taken from a sample follows its noise.
    classes = cross(depth_levels(study.outcome), cells)
    cuts = _means(-np.log(shares), classes)
    cuts -= _means(cuts, cells)

    if not (isinstance(reduce, Subsampler) and reduce.reads.exact):
        power = _root(lambda each: cuts @ _richness(trial(part, shares**each)), _POWERS)
        return reduce, shares**power

    def past_floor(subsample: Subsampler) -> np.ndarray:
        """The shallow samples' depths are what their floor left, so allow for the floor."""
        wanted, raised = sample_totals(part) / reduce.reads.units * shares, shares
        for _ in range(2):
            got = sample_totals(subsample(part, raised))
            raised = np.clip(raised * (wanted + 1) / (got + 1), shares, 1)
        return raised

    def faint_excess(strictness: float) -> float:
        subsample = replace(reduce, strictness=strictness)
        reduced = subsample(part, past_floor(subsample))
        faint = _faint_share(reduced)
        noise = np.linalg.norm(cuts * (faint - _means(faint, classes)))
        return float(cuts @ faint / max(noise, 1e-12))

    if reduce.reads.floor <= _DENOISED and faint_excess(0) > _SIGNIFICANT:
        reduce = replace(reduce, strictness=_root(faint_excess, _STRICTNESSES))
    return reduce, past_floor(reduce)


def _root(excess: Callable[[float], float], tried: Sequence[float]) -> float:
    """Where a falling function passes zero, or the nearer end of the range."""
    found = [excess(tried[0])]
    while found[-1] > 0 and len(found) < len(tried):
        found.append(min(excess(tried[len(found)]), found[-1]))
    return float(np.interp(0, -np.array(found), tried[: len(found)]))


def _richness(table: sparse.csc_array) -> np.ndarray:
    return np.bincount(table.indices, minlength=table.shape[0])


def _faint_share(counts: sparse.csc_array) -> np.ndarray:
    """Unlike richness, this is the same in a class that lacks features of every abundance."""
    faint = counts.data <= np.quantile(counts.data, _WELL_DETECTED) if counts.nnz else None
    return np.bincount(counts.indices, faint, counts.shape[0]) / np.maximum(_richness(counts), 1)


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]
