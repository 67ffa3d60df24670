"""The check of the columns outside a working set, and the choice of the next one."""

import numpy as np

from q2_featsel.kernels.jit import compile_small, helper, kernel, larger, pasted

SPARE = 250  # A working set holds so many columns, and three more for each in the model.


@helper(_nrt=False)
def _to_pulls(products: np.ndarray, scales: np.ndarray, l1_ratio: float) -> None:
    for j in range(len(products)):
        products[j] = abs(products[j]) * scales[j] / l1_ratio


@helper(_nrt=False, fastmath=True)
def _largest(pulls: np.ndarray) -> np.float32:
    largest = np.float32(0)
    for j in range(len(pulls)):
        largest = larger(largest, pulls[j])
    return largest


@helper(_nrt=False)
def _count_above(pulls: np.ndarray, level: np.float32) -> np.int32:
    count = np.int32(0)
    for j in range(len(pulls)):
        count = np.int32(count + (pulls[j] > level))
    return count


@pasted
def _cut(pulls: np.ndarray, low: float, high: float, most: int) -> tuple[np.float32, np.float32]:
    """Narrow the bounds until about `most` pulls exceed the lower, or a tie lies between them."""
    level = low
    for _ in range(16):
        count = _count_above(pulls, np.float32(level))
        if count >= most or level == low:
            low = level
            if count <= most + most // 8:
                break
        else:
            high = level
        level = (low + high) / 2
    return np.float32(low), np.float32(high)


@kernel(_nrt=False)
def survey(
    products: np.ndarray, scales: np.ndarray, l1_ratio: float, which: np.ndarray,
    starts: np.ndarray, columns: np.ndarray, penalised: np.ndarray, before: np.ndarray,
    after: np.ndarray, strengths: np.ndarray, bars: np.ndarray, tops: np.ndarray, out: np.ndarray,
) -> int:  # fmt: skip
    """List the pairs that these paths should work on next, and return how many.

    A column's pull is the strength below which it would enter now, and a path's top the strongest
    pull outside its working set. If that is above its bar, the list is of the overlooked columns.
    If not, it is of the model and the columns closest to entering. `products` is overwritten.
    """
    compile_small()
    n_columns, count = len(scales), 0
    for index in range(len(which)):
        path, pulls = which[index], products[index]
        _to_pulls(pulls, scales, l1_ratio)
        strength, first, last = strengths[path], starts[path], starts[path + 1] - 1
        # The sign marks the working set.
        for k in range(first, last):
            pulls[columns[k]] *= -1
        top = tops[path] = _largest(pulls)
        high = larger(strength, top)
        low, most = 0.9 * strength, last - first + SPARE
        if top <= bars[path]:
            low, most = 0.4 * high, SPARE
            for k in range(first, last):
                if after[k] != 0 or not penalised[k]:
                    pulls[columns[k]], most = np.inf, most + 1 + 3 * penalised[k]
                else:  # Those that have just left may come back.
                    pulls[columns[k]] = high if before[k] != 0 else -pulls[columns[k]]
        level, above_ties = _cut(pulls, low, high, most)
        full = count + 2 * most
        for j in range(n_columns):
            out[np.uint64(count)] = path * (n_columns + 1) + j
            count += pulls[j] > level
            if count == full:  # Thousands of copies of a column would only take up room.
                level = above_ties
        out[count] = path * (n_columns + 1) + n_columns
        count += 1
    return count
