"""The KKT check of the columns outside a working set, and the choice of the next set."""

import numpy as np

from q2_featsel.kernels.jit import helper, kernel

SPARE = 250  # A working set holds so many columns, and three more for each in the model.


@helper
def _to_gradients(products: np.ndarray, scales: np.ndarray, l1_ratio: float) -> None:
    for j in range(len(products)):
        products[j] = abs(products[j]) * scales[j] / l1_ratio


@helper(fastmath=True)
def _largest(gradients: np.ndarray) -> np.float32:
    largest = np.float32(0)
    for j in range(len(gradients)):
        largest = max(largest, gradients[j])
    return largest


@helper
def _count_above(gradients: np.ndarray, level: np.float32) -> np.int32:
    count = np.int32(0)
    for j in range(len(gradients)):
        count = np.int32(count + (gradients[j] > level))
    return count


@helper
def _cut(
    gradients: np.ndarray, low: float, high: float, most: int
) -> tuple[np.float32, np.float32]:
    """Narrow the bounds until about `most` exceed the lower, or a tie lies between them."""
    level = low
    for _ in range(16):
        count = _count_above(gradients, np.float32(level))
        if count >= most or level == low:
            low = level
            if count <= most + most // 8:
                break
        else:
            high = level
        level = (low + high) / 2
    return np.float32(low), np.float32(high)


@kernel
def check_kkt(
    products: np.ndarray, scales: np.ndarray, l1_ratio: float, which: np.ndarray,
    starts: np.ndarray, columns: np.ndarray, penalised: np.ndarray, before: np.ndarray,
    after: np.ndarray, lambdas: np.ndarray, thresholds: np.ndarray, max_gradients: np.ndarray,
    out: np.ndarray,
) -> int:  # fmt: skip
    """List the pairs that these paths should work on next, and return how many.

    A column's scaled gradient is the lambda below which it would enter now. If the largest outside
    a path's working set is above its threshold, the list is of the columns that violate the KKT
    conditions. If not, it is of the model and the columns closest to entering. `products` is
    overwritten.
    """
    n_columns, count = len(scales), 0
    for index in range(len(which)):
        path, gradients = which[index], products[index]
        _to_gradients(gradients, scales, l1_ratio)
        lambda_, first, last = lambdas[path], starts[path], starts[path + 1] - 1
        # The sign marks the working set.
        for k in range(first, last):
            gradients[columns[k]] *= -1
        largest = max_gradients[path] = _largest(gradients)
        high = max(lambda_, largest)
        low, most = 0.9 * lambda_, last - first + SPARE
        if largest <= thresholds[path]:
            low, most = 0.4 * high, SPARE
            for k in range(first, last):
                if after[k] != 0 or not penalised[k]:
                    gradients[columns[k]], most = np.inf, most + 1 + 3 * penalised[k]
                else:  # Those that have just left may come back.
                    gradients[columns[k]] = high if before[k] != 0 else -gradients[columns[k]]
        level, above_ties = _cut(gradients, low, high, most)
        full = count + 2 * most
        for j in range(n_columns):
            out[np.uint64(count)] = path * (n_columns + 1) + j
            count += gradients[j] > level
            if count == full:  # Thousands of copies of a column would only take up room.
                level = above_ties
        out[count] = path * (n_columns + 1) + n_columns
        count += 1
    return count
