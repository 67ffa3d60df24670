"""A table as discrete levels, for the information criteria."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from q2_featsel import limits
from q2_featsel.errors import InputError, quote_some
from q2_featsel.kernels import binning as kernels
from q2_featsel.runtime import checkpoint
from q2_featsel.study.tables import LazyTable, column_blocks, take

METHODS = {"quantile": kernels.QUANTILE, "uniform": kernels.UNIFORM, "none": kernels.AS_GIVEN}


class Levels(NamedTuple):
    """For each feature, the samples outside its base level, and their levels from 0."""

    # Each feature's column in the table.
    columns: np.ndarray
    starts: np.ndarray
    samples: np.ndarray
    levels: np.ndarray
    # Without the base level.
    n_levels: np.ndarray
    # Common features may be held as bit sets too, one for each level; -1 for the others.
    first_plane: np.ndarray
    planes: np.ndarray
    # Each sample's bit. Each class has whole words of its own, starting at `class_words`.
    spots: np.ndarray
    class_words: np.ndarray


def bin_table(
    values: sparse.csc_array | LazyTable,
    offset: np.ndarray | None,
    method: str,
    bins: int,
    feature_ids: np.ndarray,
    strata: np.ndarray | None = None,
    commonest_first: bool = False,
) -> Levels:
    """Quantiles are taken within `strata`: across cohorts, levels would only tell the cohort."""
    values = LazyTable.of(values)
    n_samples, n_features = values.shape
    sizes, columns = values.sizes, np.arange(n_features)
    if commonest_first:
        # Short keys are sorted in linear time.
        columns = np.argsort(-np.minimum(sizes, 2**15 - 1).astype(np.int16), kind="stable")
    order, sorted_strata = None, np.empty(0, np.int64)
    if method == "quantile" and strata is not None and strata.any():
        order = np.argsort(strata, kind="stable")
        sorted_strata = strata[order]
        offset = None if offset is None else offset[order]
    starts, n_levels = np.zeros(n_features + 1, np.int64), np.zeros(n_features, np.int64)
    samples, levels = (np.empty(sizes.sum() + 1, dtype) for dtype in (np.uint32, np.uint8))
    work = np.empty((5, max(n_samples, kernels.SLOTS)))
    slots = np.zeros((2, kernels.SLOTS), np.int64)
    for block in column_blocks(sizes[columns]):
        checkpoint()
        part = take(values.part(columns[block]), order)
        kernels.bin_features(
            *(part.indptr, part.indices, part.data),
            np.empty(0) if offset is None else offset,
            sorted_strata,
            *(n_samples, METHODS[method], limits.MAX_BINS if method == "none" else int(bins)),
            *(starts[block.start :], samples, levels, n_levels[block], work, slots),
        )
        if order is not None:
            listed = samples[starts[block.start] : starts[block.stop]]
            listed[:] = order[listed]
    if method == "none" and n_levels.max() >= limits.MAX_BINS:
        raise InputError(
            f"With `binning` 'none' each value is a level, and the limit is {limits.MAX_BINS}. "
            f"Feature {quote_some([feature_ids[columns[n_levels.argmax()]]])} has more. "
            "Set `binning` to 'quantile'."
        )
    no_planes = np.full(n_features, -1), np.zeros((0, 0), np.uint64)
    no_spots = np.empty(0, np.int64), np.empty(0, np.uint64)
    return Levels(columns, starts, samples, levels, n_levels, *no_planes, *no_spots)


def with_planes(table: Levels, classes: np.ndarray, n_classes: int) -> Levels:
    """Add bit sets for the features so common that counting by whole words is faster."""
    sizes = np.bincount(classes, minlength=n_classes)
    class_words = np.append(0, np.cumsum((sizes + 63) // 64))
    spots = np.argsort(np.argsort(classes, kind="stable"))
    spots += (64 * class_words[:-1] - np.cumsum(sizes) + sizes)[classes]
    n_planes = (table.n_levels + 1) // 2 * 2  # They are counted in pairs.
    n_planes *= np.diff(table.starts) > 1.5 * n_planes * (class_words[-1] + 2 * n_classes)
    first_plane = np.where(n_planes, np.cumsum(n_planes) - n_planes, -1)
    planes = np.zeros((n_planes.sum(), class_words[-1]), np.uint64)
    kernels.fill_planes(table.starts, table.samples, table.levels, spots, first_plane, planes)
    return table._replace(
        first_plane=first_plane, planes=planes, spots=spots, class_words=class_words.view(np.uint64)
    )
