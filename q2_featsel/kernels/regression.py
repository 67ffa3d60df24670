"""One small regression for each column of a sparse table.

A design is terms by rows, and its last terms are the outcome's. Units are numbered in the order of
the rows. Each regression fills `out[feature, outcome term]` with an estimate, its
variance and the variance's degrees of freedom, and leaves what it cannot estimate as it is.
"""

from typing import Any

import numpy as np

from q2_featsel.kernels.jit import helper, kernel

# Sums may be reordered, but NaN keeps its meaning.
_SIMD: dict[str, Any] = {"fastmath": {"reassoc", "contract"}}
_COLLINEAR = 1e-14
# The squared length of a step, in standard errors, at which Firth's regression has converged.
_CONVERGED = 1e-6
_MOST_STEPS = 500
_LONGEST_STEP = 4.0


@helper(**_SIMD)
def _orthonormalise(basis: np.ndarray, size: int, scale: float, inverse: np.ndarray) -> None:
    """Gram-Schmidt on the first `size` entries of each term. Collinear terms become zero.

    The least-squares coefficient of outcome term k is then `inverse[:, k] @ basis @ response`,
    which is NaN if the term cannot be told from the others.
    """
    n_terms, n_effects = inverse.shape
    for term in range(n_terms):
        for k in range(n_effects):
            inverse[term, k] = term == n_terms - n_effects + k
        # Four earlier terms to a pass over the rows: the passes are what takes the time.
        for j in range(0, term - 3, 4):
            a = b = c = d = 0.0
            for row in range(size):
                value = basis[term, row]
                a, b = a + value * basis[j, row], b + value * basis[j + 1, row]
                c, d = c + value * basis[j + 2, row], d + value * basis[j + 3, row]
            for row in range(size):
                first, second = a * basis[j, row] + b * basis[j + 1, row], c * basis[j + 2, row]
                basis[term, row] -= first + second + d * basis[j + 3, row]
            for k in range(n_effects):
                first, second = a * inverse[j, k] + b * inverse[j + 1, k], c * inverse[j + 2, k]
                inverse[term, k] -= first + second + d * inverse[j + 3, k]
        for earlier in range(term - term % 4, term):
            overlap = 0.0
            for row in range(size):
                overlap += basis[term, row] * basis[earlier, row]
            for row in range(size):
                basis[term, row] -= overlap * basis[earlier, row]
            for k in range(n_effects):
                inverse[term, k] -= overlap * inverse[earlier, k]
        squares = 0.0
        for row in range(size):
            squares += basis[term, row] ** 2
        factor = 1 / np.sqrt(squares) if squares > _COLLINEAR * scale else 0.0
        for row in range(size):
            basis[term, row] *= factor
        for k in range(n_effects):
            aliased = factor == 0 and abs(inverse[term, k]) > 1e-6
            inverse[term, k] = np.nan if aliased else inverse[term, k] * factor


@helper(**_SIMD)
def _project(
    basis: np.ndarray, size: int, response: np.ndarray, coordinates: np.ndarray, fitted: np.ndarray
) -> None:
    for row in range(size):
        fitted[row] = 0.0
    for term in range(len(basis)):
        total = 0.0
        for row in range(size):
            total += basis[term, row] * response[row]
        coordinates[term] = total
        for row in range(size):
            fitted[row] += total * basis[term, row]


@helper(**_SIMD)
def _combine(basis: np.ndarray, size: int, inverse: np.ndarray, k: int, out: np.ndarray) -> None:
    """Each row's weight in the estimate of outcome term k."""
    for row in range(size):
        out[row] = 0.0
    for term in range(len(basis)):
        for row in range(size):
            out[row] += inverse[term, k] * basis[term, row]


@helper(**_SIMD)
def _sandwich(
    basis: np.ndarray, size: int, influence: np.ndarray, residuals: np.ndarray, units: np.ndarray
) -> tuple[float, float]:
    """The variance, robust to unequal spread and to correlation within units, and its freedom.

    Dividing a unit's share by 1 - leverage removes the bias that few units cause, as in HC2.
    """
    total = 0.0
    for row in range(size):
        total += influence[row] ** 2
    variance = spread = 0.0
    stop = 0
    while stop < size:
        start, share, score = stop, 0.0, 0.0
        while stop < size and units[stop] == units[start]:
            share += influence[np.uint64(stop)] ** 2
            score += influence[np.uint64(stop)] * residuals[np.uint64(stop)]
            stop += 1
        if share > _COLLINEAR * total:
            leverage = 0.0
            for term in range(len(basis)):
                overlap = 0.0
                for row in range(np.uint64(start), np.uint64(stop)):
                    overlap += basis[term, row] * influence[row]
                leverage += overlap**2
            free = 1 - leverage / share
            if free < 1e-9:
                return np.nan, np.nan
            variance += score**2 / free
            spread += share**2 / free
    return variance, total**2 / spread


@helper()
def _centre_within(values: np.ndarray, size: int, units: np.ndarray) -> None:
    stop = 0
    while stop < size:
        start, total = stop, 0.0
        while stop < size and units[stop] == units[start]:
            total += values[stop]
            stop += 1
        for row in range(start, stop):
            values[row] -= total / (stop - start)


@kernel(**_SIMD)
def least_squares(
    indptr: np.ndarray, indices: np.ndarray, response: np.ndarray, design: np.ndarray,
    weights: np.ndarray, units: np.ndarray, within: bool, out: np.ndarray,
) -> None:  # fmt: skip
    """Regress each column's stored values on the design. `within` gives each unit an intercept."""
    n_terms, n_samples = design.shape
    basis, inverse = np.empty((n_terms, n_samples)), np.empty((n_terms, out.shape[1]))
    values, fitted, influence = np.empty(n_samples), np.empty(n_samples), np.empty(n_samples)
    coordinates, present = np.empty(n_terms), np.empty(n_samples, np.int64)
    roots = np.sqrt(weights)
    for feature in range(len(out)):
        first, size, scale = indptr[feature], indptr[feature + 1] - indptr[feature], 0.0
        for row in range(size):
            sample = np.uint64(indices[first + row])
            values[row] = response[first + row] * roots[sample]
            present[row] = units[sample]
            scale += weights[sample]
            for term in range(n_terms):
                basis[term, row] = design[term, sample] * roots[sample]
        if within:
            _centre_within(values, size, present)
            for term in range(n_terms):
                _centre_within(basis[term], size, present)
        _orthonormalise(basis, size, scale, inverse)
        _project(basis, size, values, coordinates, fitted)
        for row in range(size):
            values[row] -= fitted[row]
        for k in range(out.shape[1]):
            estimate = 0.0
            for term in range(n_terms):
                estimate += inverse[term, k] * coordinates[term]
            if not np.isnan(estimate):
                _combine(basis, size, inverse, k, influence)
                out[feature, k, 0] = estimate
                out[feature, k, 1], out[feature, k, 2] = _sandwich(
                    basis, size, influence, values, present
                )


@helper(inline="always", **_SIMD)
def _root_odds(logit: float) -> float:
    """exp(logit / 2) to 12 digits. Unlike the library's, this is vectorised."""
    x = (logit if abs(logit) < 80 else np.copysign(80.0, logit)) / 512
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x / 362880)))
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    for _ in range(8):
        power *= power
    return power


# As helpers, the next two would each have their own helpers compiled once more.
@kernel(**_SIMD)
def _weigh(
    design: np.ndarray, logits: np.ndarray, trials: np.ndarray, chances: np.ndarray,
    roots: np.ndarray, basis: np.ndarray, inverse: np.ndarray,
) -> None:  # fmt: skip
    """Fill in the probabilities, the roots of the working weights, and the design's basis."""
    scale = 0.0
    for row in range(len(logits)):
        root = _root_odds(logits[row])
        absent = 1 / (1 + root**2)
        chances[row] = root**2 * absent
        roots[row] = root * absent * np.sqrt(trials[row])
        scale += roots[row] ** 2
    for term in range(len(design)):
        for row in range(len(logits)):
            basis[term, row] = design[term, row] * roots[row]
    _orthonormalise(basis, len(logits), scale, inverse)


@kernel(**_SIMD)
def _fit_firth(
    design: np.ndarray, events: np.ndarray, trials: np.ndarray, logits: np.ndarray,
    leverages: np.ndarray, basis: np.ndarray, inverse: np.ndarray, work: np.ndarray,
) -> bool:  # fmt: skip
    """Move `logits` to the maximum of the penalised likelihood, and say whether it was reached.

    Fisher scoring ignores the penalty's curvature, and so crawls for rare features and overshoots
    in small classes. Each step is therefore scaled as the last one should have been.
    """
    size = len(logits)
    chances, roots, scores, step, coordinates = work[0], work[1], work[2], work[3], work[4]
    length, slope = 1.0, 0.0
    for _ in range(_MOST_STEPS):
        _weigh(design, logits, trials, chances, roots, basis, inverse)
        for row in range(size):
            leverages[row] = 0.0
        for term in range(len(basis)):
            for row in range(size):
                leverages[row] += basis[term, row] ** 2
        remaining = 0.0
        for row in range(size):
            score = events[row] + leverages[row] / 2 - (trials[row] + leverages[row]) * chances[row]
            remaining += score * step[row]
            scores[row] = score / roots[row]
        if slope > 0:
            length = length * slope / (slope - remaining) if remaining < slope else 2 * length
        _project(basis, size, scores, coordinates, step)
        slope = 0.0
        for term in range(len(basis)):
            slope += coordinates[term] ** 2
        too_long = 0
        for row in range(size):
            step[row] /= roots[row]
            too_long += length * abs(step[row]) > _LONGEST_STEP
        for row in range(size if too_long else 0):
            if length * abs(step[row]) > _LONGEST_STEP:
                length = _LONGEST_STEP / abs(step[row])
        for row in range(size):
            logits[row] += length * step[row]
        if slope < _CONVERGED:
            return True
    return False


@helper(**_SIMD)
def _by_sample(
    present: np.ndarray, patterns: np.ndarray, weights: np.ndarray, trials: np.ndarray,
    chances: np.ndarray, roots: np.ndarray, basis: np.ndarray, by_sample: np.ndarray,
    residuals: np.ndarray,
) -> None:  # fmt: skip
    """Share each pattern's row of the basis among its samples, and give their Pearson residuals."""
    for sample in range(len(patterns)):
        residuals[sample] = -chances[np.uint64(patterns[sample])]
    for sample in present:
        residuals[sample] += 1
    for sample in range(len(patterns)):
        row = np.uint64(patterns[sample])
        part = np.sqrt(weights[sample] / trials[row])
        residuals[sample] *= part * trials[row] / roots[row]
        for term in range(len(basis)):
            by_sample[term, sample] = basis[term, row] * part


@kernel(**_SIMD)
def firth_logistic(
    indptr: np.ndarray, indices: np.ndarray, design: np.ndarray, patterns: np.ndarray,
    start: float | None, weights: np.ndarray, units: np.ndarray | None, out: np.ndarray,
) -> None:  # fmt: skip
    """Firth's logistic regression of each column's presence.

    `design` has one row for each distinct pattern of terms, and `patterns` gives each sample's.
    Iteration starts from the prevalence with `start` added presences and absences. That is None
    for a saturated design, which has a closed form, and `units` is None for independent samples:
    what they would need is then not even compiled.
    """
    (n_terms, size), n_samples = design.shape, len(patterns)
    basis, inverse = np.empty((n_terms, size)), np.empty((n_terms, out.shape[1]))
    work, by_sample = np.zeros((5, size + n_terms)), np.empty((n_terms, n_samples))
    trials, events, augmented = np.zeros(size), np.empty(size), np.empty(size)
    logits, leverages, influence = np.empty(size), np.ones(size), np.empty(size)
    chances, roots = np.empty(size), np.empty(size)
    residuals, sample_influence = np.empty(n_samples), np.empty(n_samples)
    n_trials = 0.0
    for sample in range(n_samples):
        trials[patterns[sample]] += weights[sample]
        n_trials += weights[sample]

    for feature in range(len(out)):
        first, last = np.uint64(indptr[feature]), np.uint64(indptr[feature + 1])
        if last == first or last - first == n_samples:
            continue
        n_events = 0.0
        for row in range(size):
            events[row] = 0.0
        for entry in range(first, last):
            present = np.uint64(indices[entry])
            events[np.uint64(patterns[present])] += weights[present]
            n_events += weights[present]
        if start is None:
            for row in range(size):
                logits[row] = np.log((events[row] + 0.5) / (trials[row] - events[row] + 0.5))
        else:
            logit = np.log((n_events + start) / (n_trials - n_events + start))
            for row in range(size):
                logits[row] = logit
            if not _fit_firth(design, events, trials, logits, leverages, basis, inverse, work):
                continue

        # The penalty acts as half of each leverage in added presences, and half in absences.
        for row in range(size):
            augmented[row] = trials[row] + leverages[row]
        _weigh(design, logits, augmented, chances, roots, basis, inverse)
        if units is not None:
            _by_sample(
                indices[first:last], patterns, weights, augmented, chances, roots, basis,
                by_sample, residuals,
            )  # fmt: skip
        for k in range(out.shape[1]):
            _combine(basis, size, inverse, k, influence)
            estimate = variance = added = 0.0
            for row in range(size):
                estimate += influence[row] * roots[row] * logits[row]
                variance += influence[row] ** 2
                squares = chances[row] ** 2 + (1 - chances[row]) ** 2
                added += (influence[row] / roots[row]) ** 2 * squares * leverages[row] / 2
            freedom = np.inf
            if units is not None:
                _combine(by_sample, n_samples, inverse, k, sample_influence)
                variance, freedom = _sandwich(
                    by_sample, n_samples, sample_influence, residuals, units
                )
                # Under separation the samples' residuals vanish, but not the added ones.
                variance += added
            out[feature, k, 0], out[feature, k, 1], out[feature, k, 2] = estimate, variance, freedom
