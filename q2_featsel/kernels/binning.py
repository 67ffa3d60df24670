"""Cutting each feature's values into levels, visiting the non-zero entries only."""

import numpy as np

from q2_featsel.kernels.jit import helper, kernel

QUANTILE, UNIFORM, AS_GIVEN = range(3)
# Values this close, relatively, differ by rounding: 1/1000 and 0.1/100 share a level.
_CLOSE = 1e-9
SLOTS = 1024


@helper
def _order_statistic(values: np.ndarray, size: int, rank: int, work: np.ndarray) -> float:
    """Quickselect without branches on the data, which would be mispredicted half the time."""
    source, lower, upper = values, work[0], work[1]
    while True:
        first, middle, last = source[0], source[size // 2], source[size - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        n_lower = n_upper = 0
        for index in range(size):
            value = source[index]
            lower[np.uint64(n_lower)] = upper[np.uint64(n_upper)] = value
            n_lower += value < pivot
            n_upper += value > pivot
        if rank < n_lower:
            source, size = lower, n_lower
        elif rank >= size - n_upper:
            source, rank, size = upper, rank - size + n_upper, n_upper
        else:
            return pivot


@helper
def _quantile_keys(
    values: np.ndarray, size: int, bins: int, keys: np.ndarray, work: np.ndarray
) -> None:
    for index in range(size):
        keys[index] = 1.0
    previous = -1
    for cut in range(1, bins - 1):
        rank = cut * (size - 1) // (bins - 1)
        if rank > previous:
            edge = _order_statistic(values, size, rank, work)
            edge += _CLOSE * abs(edge)
            for index in range(size):
                keys[index] += values[index] > edge
        previous = rank


@helper
def _uniform_keys(
    values: np.ndarray, size: int, bins: int, with_zero: bool, keys: np.ndarray
) -> float:
    """Returns the key of zero."""
    low = high = 0.0 if with_zero else values[0]
    for index in range(size):
        low, high = min(low, values[index]), max(high, values[index])
    scale = bins / (high - low) if high > low else 0.0
    for index in range(size):
        keys[index] = min(bins - 1, np.floor((values[index] - low) * scale + _CLOSE))
    return min(bins - 1, np.floor(-low * scale + _CLOSE))


@helper(forceinline=True)
def _list_few_levels(
    rows: np.ndarray, keys: np.ndarray, samples: np.ndarray, levels: np.ndarray
) -> np.int64 | int:
    """Where the keys are 1 to 4 they are the levels. Returns how many, or 0 if they are not."""
    seen = np.int64(0)
    for index in range(len(rows)):
        key = np.int32(keys[index])
        samples[index], levels[index] = rows[index], key - 1
        seen |= np.int64(key - 1) | -np.int64(key != keys[index])
    return seen + 1 if 0 <= seen < 4 else 0


@helper
def _list_any_levels(
    rows: np.ndarray, keys: np.ndarray, base: float, most: int, samples: np.ndarray,
    levels: np.ndarray, slot_key: np.ndarray, slots: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Number the keys as they appear. Returns how many entries and levels are not the base."""
    # A small hash table from key to level + 2; 0 marks a free slot and 1 the base.
    slot_level, used_slots = slots[0], slots[1]
    used_slots[0] = np.int64(base) & (SLOTS - 1)
    slot_key[used_slots[0]], slot_level[used_slots[0]] = base, 1
    filled, n_used = 0, 1
    for index in range(len(rows)):
        key = keys[index]
        slot = np.uint64(np.int64(key) & (SLOTS - 1))
        while slot_level[slot] and slot_key[slot] != key:
            slot = (slot + np.uint64(1)) & np.uint64(SLOTS - 1)
        if not slot_level[slot]:
            used_slots[n_used] = slot
            n_used += 1
            slot_key[slot], slot_level[slot] = key, n_used
            if n_used > most + 1:
                break
        samples[np.uint64(filled)], levels[np.uint64(filled)] = rows[index], slot_level[slot] - 2
        filled += slot_level[slot] > 1
    for index in range(n_used):
        slot_level[used_slots[index]] = 0
    return filled, n_used - 1


@kernel
def bin_features(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, offset: np.ndarray,
    strata: np.ndarray, n_samples: int, method: int, bins: int,
    starts: np.ndarray, samples: np.ndarray, levels: np.ndarray, n_levels: np.ndarray,
    work: np.ndarray, slots: np.ndarray,
) -> None:  # fmt: skip
    """List the samples outside each feature's base level, which is the level of zero.

    A feature's other levels are numbered from 0. Past `bins` of them,
    its count is left one too high and its list is cut short. Quantiles are taken within each of
    the samples' `strata`, which are sorted, or empty. `work` has five long rows, and `slots` two
    rows of zeros.
    """
    for feature in range(len(n_levels)):
        start, size = indptr[feature], indptr[feature + 1] - indptr[feature]
        rows, values = indices[start : start + size], data[start : start + size]
        if len(offset):
            for index in range(size):
                work[2, index] = values[index] - offset[rows[index]]
            values = work[2]
        base, keys = 0.0, values if method == AS_GIVEN else work[3]
        if method == QUANTILE:
            low = 0
            while low < size:
                high = low + 1 if len(strata) else size
                while high < size and strata[rows[high]] == strata[rows[low]]:
                    high += 1
                _quantile_keys(values[low:], high - low, bins, keys[low:], work)
                low = high
        elif method == UNIFORM:
            base = _uniform_keys(values, size, bins, size < n_samples and not len(offset), keys)
            base = -1.0 if len(offset) else base
        if size == n_samples:
            base = keys[0]

        own_samples, own_levels = samples[starts[feature] :], levels[starts[feature] :]
        count = _list_few_levels(rows, keys, own_samples, own_levels) if base == 0 else 0
        if not count:
            size, count = _list_any_levels(
                rows, keys, base, bins, own_samples, own_levels, work[4], slots
            )
        starts[feature + 1], n_levels[feature] = starts[feature] + size, count


@kernel
def fill_planes(
    starts: np.ndarray,
    samples: np.ndarray,
    levels: np.ndarray,
    spots: np.ndarray,
    first_plane: np.ndarray,
    planes: np.ndarray,
) -> None:
    """One bit set of samples for each level of the features that have a `first_plane`."""
    for feature in range(len(first_plane)):
        if first_plane[feature] >= 0:
            for entry in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                spot = np.uint64(spots[samples[entry]])
                plane = np.uint64(first_plane[feature] + levels[entry])
                planes[plane, spot >> np.uint64(6)] |= np.uint64(1) << (spot & np.uint64(63))
