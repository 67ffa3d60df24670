"""The loops of the two-part test: scores, z statistics, Bayes factors, and their tallies.

The last axis of every array runs over permutations, so that the inner loops are vectorised.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from q2_featsel.kernels.jit import helper, kernel

_FAST = {"reassoc", "contract", "nsz", "nnan", "ninf", "arcp"}
f32 = np.float32
# The histogram of log Bayes factors.
LOWEST, BINS_PER_UNIT, N_BINS = -8, 256, 64 * 256
# Statistics this close are taken as tied: they may differ by rounding alone.
TIE = 1e-4
# A feature's own spread in each class is shrunk toward that of all features, as by so many samples.
PRIOR_SAMPLES = 20.0


class Scores(NamedTuple):
    """Some features of a table, with a rank score for each of their entries."""

    # The sample of each of the table's entries.
    rows: np.ndarray
    values: np.ndarray
    # For each feature: where it starts in `rows`, where it starts in `values`, and its length.
    spans: np.ndarray


class Contrasts(NamedTuple):
    """Versions of the adjusted outcome, and the sums that scale their products with a score."""

    # Contrasts by samples by versions.
    values: np.ndarray
    # Contrasts by versions: the sums of squares of the units' totals, and of the samples' values.
    unit_squares: np.ndarray
    sample_squares: np.ndarray
    # Whether the first version's correction for unequal spread serves for all.
    one_spread: bool


class Layout(NamedTuple):
    """What the null moments of a score need to know of the design."""

    units: np.ndarray
    # One over each unit's number of samples.
    inverse_sizes: np.ndarray
    # Samples by terms: a score's products with these are its slopes on a basis of the intercept
    # and the covariates. Terms by units: that basis's means.
    projection: np.ndarray
    unit_basis: np.ndarray
    # Contrasts by units: each unit's share of the outcome's variance.
    weights: np.ndarray
    # For each contrast, the sum of cubes of the units' totals.
    cubes: np.ndarray
    # Contrasts by samples: the square of a sample's value, on average over the permutations.
    expected_squares: np.ndarray
    # For each contrast, how many independent samples a variance rests on: few, if a class is small.
    effective_sizes: np.ndarray


@helper
def _bucket_order(keys: np.ndarray, order: np.ndarray, work: np.ndarray) -> None:
    """Sort indices into `order` in about linear time: deal them into buckets, then insert."""
    size, buckets, starts = len(keys), work[0], work[1]
    low, high = keys[0], keys[0]
    for key in keys:
        low, high = min(low, key), max(high, key)
    # The bits of a positive number rise as its logarithm, which spreads abundances evenly.
    bits, n_buckets = keys.view(np.int64), 2 * size
    first, last = np.float64(low).view(np.int64), np.float64(high).view(np.int64)
    scale = (n_buckets - 1) / (last - first + 1 if low > 0 else high - low + 1e-300)
    for bucket in range(n_buckets + 1):
        starts[bucket] = 0
    for k in range(size):
        buckets[k] = scale * (bits[k] - first if low > 0 else keys[k] - low)
        starts[buckets[k] + np.uint32(1)] += 1
    for bucket in range(n_buckets):
        starts[bucket + 1] += starts[bucket]
    for k in range(size):
        order[starts[buckets[k]]] = k
        starts[buckets[k]] += 1
    moves_left = 16 * size
    for k in range(1, size):
        index, place = order[k], k
        while place and keys[order[place - 1]] > keys[index]:
            order[place], place = order[place - 1], place - 1
        order[place], moves_left = index, moves_left - (k - place)
        if moves_left < 0:  # An outlier has crowded the others into a few buckets.
            for place, original in enumerate(np.argsort(keys)):
                order[place] = original
            return


@helper
def _feature(scores: Scores, place: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples in which a feature is present, and its scores in them."""
    entry, start, size = scores.spans[place, 0], scores.spans[place, 1], scores.spans[place, 2]
    return scores.rows[entry : entry + size], scores.values[start : start + size]


def rank_scores(
    table: sparse.csc_array, columns: np.ndarray, divisor: np.ndarray, weights: np.ndarray,
    quantiles: np.ndarray,
) -> Scores:  # fmt: skip
    """The centred quantile at each entry's weighted rank in its column. Ties share a rank."""
    starts = table.indptr[columns].astype(np.int64)
    sizes = table.indptr[columns + 1] - starts
    spans = np.column_stack([starts, np.cumsum(sizes) - sizes, sizes])
    scores = Scores(table.indices, np.empty(sizes.sum(), np.float32), spans)
    _fill_scores(table.data, divisor, weights, quantiles, scores)
    return scores


@kernel
def _fill_scores(
    data: np.ndarray, divisor: np.ndarray, weights: np.ndarray, quantiles: np.ndarray,
    scores: Scores,
) -> None:  # fmt: skip
    keys, order = np.empty(len(divisor)), np.empty(len(divisor), np.uint32)
    work = np.empty((2, 2 * len(divisor) + 1), np.uint32)
    for place in range(len(scores.spans)):
        rows, out = _feature(scores, place)
        values, size, whole = data[scores.spans[place, 0] :], len(rows), 0.0
        if not size:
            continue
        for k in range(size):
            keys[k] = values[k] / divisor[np.uint32(rows[k])]
            whole += weights[np.uint32(rows[k])]
        _bucket_order(keys[:size], order, work)
        first, below, tied, total = 0, 0.0, 0.0, 0.0
        for last in range(size):
            key = keys[order[last]]
            tied += weights[np.uint32(rows[order[last]])]
            if last + 1 == size or keys[order[last + 1]] - key > 1e-12 * abs(key):
                score = quantiles[int((below + tied / 2) / whole * len(quantiles))]
                for k in range(first, last + 1):
                    out[order[k]] = score
                first, below, tied, total = last + 1, below + tied, 0.0, total + tied * score
        for k in range(size):
            out[k] -= total / whole


@kernel(fastmath=_FAST)
def add_squares(scores: Scores, sums: np.ndarray) -> None:
    """Add up each sample's squared rank scores, and beside them its features' mean squares."""
    for place in range(len(scores.spans)):
        (rows, values), total = _feature(scores, place), 0.0
        for k in range(len(rows)):
            total += values[k] ** 2
        for k in range(len(rows)):
            sums[np.uint32(rows[k]), 0] += values[k] ** 2
            sums[np.uint32(rows[k]), 1] += total / len(rows)


@helper(fastmath=_FAST)
def _unit_residuals(
    rows: np.ndarray, scores: np.ndarray, layout: Layout, slopes: np.ndarray, means: np.ndarray
) -> tuple[float, float, float]:
    """Set `means` to both scores' mean residuals in each unit; return the products within units."""
    aa, ab, bb = float(len(rows)), 0.0, 0.0
    a, b, inverse_sizes = means[0], means[1], layout.inverse_sizes
    for unit in range(len(a)):
        a[unit] = b[unit] = 0
    for term in range(slopes.shape[1]):
        slopes[0, term] = slopes[1, term] = 0
    for k in range(len(rows)):
        row, score = np.uint32(rows[k]), scores[k]
        own = np.uint32(layout.units[row])
        a[own] += inverse_sizes[own]
        b[own] += inverse_sizes[own] * score
        bb += score * score
        for term in range(slopes.shape[1]):
            slopes[0, term] += layout.projection[row, term]
            slopes[1, term] += layout.projection[row, term] * score
    repeated = len(a) < len(layout.units)
    if repeated:
        for unit in range(len(a)):
            further = 1 / inverse_sizes[unit] - 1
            aa -= further * a[unit] * a[unit]
            ab -= further * a[unit] * b[unit]
            bb -= further * b[unit] * b[unit]
    for term in range(slopes.shape[1]):
        slope_a, slope_b, values = slopes[0, term], slopes[1, term], layout.unit_basis[term]
        aa, ab, bb = aa - slope_a * slope_a, ab - slope_a * slope_b, bb - slope_b * slope_b
        for unit in range(len(a)):
            a[unit] -= slope_a * values[unit]
            b[unit] -= slope_b * values[unit]
    if not repeated:
        return 0.0, 0.0, 0.0
    for unit in range(len(a)):
        aa, ab, bb = aa - a[unit] * a[unit], ab - a[unit] * b[unit], bb - b[unit] * b[unit]
    return max(aa, 0.0), ab, max(bb, 0.0)


@helper(fastmath=_FAST)
def _products(
    rows: np.ndarray, scores: np.ndarray, squares: np.ndarray, values: np.ndarray, z: np.ndarray,
    variances: np.ndarray,
) -> None:  # fmt: skip
    """Set `z` to the products of presence and of the rank scores with each column of `values`.

    `variances` gets the sandwich variance of the latter: the product of `squares` with the
    column's squares. Reading `values` takes most of the test's time, so it is done once for all.
    """
    a, b = z[0], z[1]
    for t in range(len(a)):
        a[t] = b[t] = variances[t] = 0
    fours = len(rows) - len(rows) % 4
    for k in range(0, fours, 4):
        c, d = values[rows[k]], values[rows[k + 1]]
        e, f = values[rows[k + 2]], values[rows[k + 3]]
        s, u, v, w = scores[k], scores[k + 1], scores[k + 2], scores[k + 3]
        ss, uu, vv, ww = squares[k], squares[k + 1], squares[k + 2], squares[k + 3]
        for t in range(len(a)):
            g, h, i, j = c[t], d[t], e[t], f[t]
            a[t] += g + h + i + j
            b[t] += s * g + u * h + v * i + w * j
            variances[t] += ss * g * g + uu * h * h + vv * i * i + ww * j * j
    for k in range(fours, len(rows)):
        c, s, ss = values[rows[k]], scores[k], squares[k]
        for t in range(len(a)):
            g = c[t]
            a[t] += g
            b[t] += s * g
            variances[t] += ss * g * g


@helper(fastmath=_FAST)
def _shrunk_squares(
    rows: np.ndarray, scores: np.ndarray, spreads: np.ndarray, size: float, out: np.ndarray
) -> None:
    """Each score's square, shrunk toward what is usual for its sample."""
    total = 0.0
    for k in range(len(rows)):
        total += scores[k] ** 2
    prior = PRIOR_SAMPLES / (PRIOR_SAMPLES + size * len(rows) / len(spreads))
    for k in range(len(rows)):
        usual = total / len(rows) * spreads[np.uint32(rows[k])]
        out[k] = (1 - prior) * scores[k] ** 2 + prior * usual


@helper(fastmath=_FAST)
def _correct_for_spread(
    z: np.ndarray, rows: np.ndarray, squares: np.ndarray, expected: np.ndarray,
    variances: np.ndarray, sums: np.ndarray, one_spread: bool,
) -> None:  # fmt: skip
    """Divide by the root of the sandwich variance over the usual one.

    That ratio is above 1 where the samples that weigh most, such as a small class's, vary most.
    """
    usual, first = 1e-12, variances[0]
    for k in range(len(rows)):
        usual += squares[k] * expected[np.uint32(rows[k])]
    # A version's own sum of squares is divided out later, and must not count twice.
    scale = f32(sums[0] / usual)
    for t in range(len(z)):
        z[t] /= np.sqrt(
            ((first if one_spread else variances[t]) + f32(1e-12)) * scale / (sums[t] + f32(1e-12))
            + f32(1e-12)
        )


@helper(fastmath=_FAST)
def _standardise(
    z: np.ndarray, between: float, within: float, third: float, contrasts: Contrasts, which: int
) -> float:
    """Divide by the null deviation, and undo the skew. Returns the first version's deviation."""
    unit_squares, sample_squares = contrasts.unit_squares[which], contrasts.sample_squares[which]
    variance = between * unit_squares[0] + within * sample_squares[0]
    if variance < 1e-10:
        for t in range(len(z)):
            z[t] = 0
        return 0.0
    # A rare feature in a small class has a long tail. This matches the signed root of the deviance.
    skew, tau, sigma = f32(2 / 3 * third / variance**1.5), f32(between), f32(within)
    for t in range(len(z)):
        plain = z[t] / np.sqrt(tau * unit_squares[t] + sigma * sample_squares[t] + f32(1e-12))
        z[t] = plain / np.sqrt(np.sqrt(max(f32(1) + skew * plain, f32(0.5))))
    return np.sqrt(variance)


@kernel(fastmath=_FAST)
def z_statistics(
    features: Scores, spreads: np.ndarray, layout: Layout, contrasts: Contrasts, z: np.ndarray,
    correlations: np.ndarray,
) -> None:  # fmt: skip
    """Fill `z[feature, contrast, part, version]`, and the null correlation of the two parts.

    A score's variance has a component between units and one within them, which counts for less
    in a unit with many samples. `spreads` is each sample's usual squared rank score.
    """
    n_units, n_terms = len(layout.inverse_sizes), layout.projection.shape[1]
    slopes, means = np.empty((2, n_terms)), np.empty((2, n_units))
    squares, variances = np.empty(len(spreads), np.float32), np.empty(z.shape[3], np.float32)
    spare = max(1, len(layout.units) - n_units)
    unbiased = n_units / max(n_units - n_terms, n_units / 2)
    for place in range(len(features.spans)):
        rows, scores = _feature(features, place)
        aa, ab, bb = _unit_residuals(rows, scores, layout, slopes, means)
        aa, ab, bb = aa / spare, ab / spare, bb / spare
        for which in range(len(layout.weights)):
            unit_aa = unit_ab = unit_bb = cubes_a = cubes_b = share = 0.0
            for unit in range(n_units):
                weight, a, b = layout.weights[which, unit], means[0, unit], means[1, unit]
                unit_aa += weight * a * a
                unit_ab += weight * a * b
                unit_bb += weight * b * b
                cubes_a += weight * a * a * a
                cubes_b += weight * b * b * b
                share += weight * layout.inverse_sizes[unit]
            out, cubes = z[place, which], layout.cubes[which]
            _shrunk_squares(rows, scores, spreads, layout.effective_sizes[which], squares)
            _products(rows, scores, squares, contrasts.values[which], out, variances)
            expected, sums = layout.expected_squares[which], contrasts.sample_squares[which]
            _correct_for_spread(
                out[1], rows, squares, expected, variances, sums, contrasts.one_spread
            )
            between_a = max(unbiased * unit_aa - share * aa, 0.0)
            between_b = max(unbiased * unit_bb - share * bb, 0.0)
            deviations = _standardise(out[0], between_a, aa, cubes * cubes_a, contrasts, which)
            deviations *= _standardise(out[1], between_b, bb, cubes * cubes_b, contrasts, which)
            covariance = (unbiased * unit_ab - share * ab) * contrasts.unit_squares[which, 0]
            covariance += ab * contrasts.sample_squares[which, 0]
            correlation = covariance / deviations if deviations > 0 else 0.0
            correlations[place, which] = min(max(correlation, -0.9), 0.9)


@helper(fastmath=_FAST, inline="always")
def _exp(x: np.float32) -> np.float32:
    """Good to 1e-5 up to x = 80. Unlike the library's, it is vectorised."""
    power = max(x, f32(-80)) * f32(1.442695041)
    whole = np.floor(power)
    r = power - whole
    rest = f32(1.0000026) + r * (
        f32(0.6930038) + r * (f32(0.2414428) + r * (f32(0.0520115) + r * f32(0.0135342)))
    )
    return rest * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@helper(fastmath=_FAST, inline="always")
def _log(x: np.float32) -> np.float32:
    """Good to 1e-6, and vectorised."""
    bits = f32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    series = s * (f32(2) + s * s * (f32(2 / 3) + s * s * f32(0.4086)))
    return f32(np.int32(exponent)) * f32(0.693147181) + series


@helper(fastmath=_FAST)
def _multiply(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for t in range(len(out)):
        out[t] = first[t] * second[t]


@helper(fastmath=_FAST)
def _add_alternatives(
    products: np.ndarray, alternatives: np.ndarray, size: float, prevalence: float,
    correlation: float, freedom: int, work: np.ndarray,
) -> None:  # fmt: skip
    """Add each alternative's Bayes factor to the sum that is kept as `total * exp(top)`."""
    aa, ab, bb = products[0], products[1], products[2]
    top, total, previous, terms = work[0], work[1], work[2], work[3:]
    for t in range(len(top)):
        previous[t] = top[t]
    for index in range(len(alternatives)):
        uu = size * prevalence * (1 - prevalence) * alternatives[index, 0]
        vv = size * prevalence * alternatives[index, 1]
        uv = np.sqrt(uu * vv)
        spread = 1 + uu + vv + 2 * uv * correlation
        of_aa, of_ab, of_bb = f32(uu / spread / 2), f32(uv / spread), f32(vv / spread / 2)
        constant, term = f32(-freedom * np.log(spread) / 2), terms[index]
        for t in range(len(top)):
            term[t] = of_aa * aa[t] + of_ab * ab[t] + of_bb * bb[t] + constant
        for t in range(len(top)):
            top[t] = max(top[t], term[t])
    for t in range(len(top)):
        total[t] *= _exp(previous[t] - top[t])
    for index in range(len(alternatives)):
        term = terms[index]
        for t in range(len(top)):
            total[t] += _exp(term[t] - top[t])


@kernel(fastmath=_FAST)
def log_bayes_factors(
    z: np.ndarray, correlations: np.ndarray, prevalences: np.ndarray, sizes: np.ndarray,
    loadings: np.ndarray, alternatives: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """The log of each feature's mean Bayes factor, in each version.

    A row of `alternatives` holds the prior variances of the two parts' effects. With several
    contrasts, one more hypothesis is that all differ: the `loadings` add their squares up to a
    chi-square statistic.
    """
    n_contrasts, width = z.shape[1], z.shape[3]
    work = np.empty((3 + len(alternatives), width), np.float32)
    products, pooled = np.empty((3, width), np.float32), np.empty((3, width), np.float32)
    n_terms = len(alternatives) * (n_contrasts + (n_contrasts > 1))
    for place in range(len(z)):
        for t in range(width):
            work[0, t] = -1e30
        for t in range(width):
            work[1, t] = 0
        if n_contrasts > 1:
            pooled.fill(0)
        prevalence, mean_size, mean_correlation = prevalences[place], 0.0, 0.0
        for which in range(n_contrasts):
            a, b, correlation = z[place, which, 0], z[place, which, 1], correlations[place, which]
            _multiply(a, a, products[0])
            _multiply(a, b, products[1])
            _multiply(b, b, products[2])
            _add_alternatives(
                products, alternatives, sizes[which], prevalence, correlation, np.int64(1), work
            )
            if n_contrasts > 1:
                mean_size += sizes[which] / n_contrasts
                mean_correlation += correlation / n_contrasts
                for part in range(3):
                    for t in range(width):
                        pooled[part, t] += loadings[which] * products[part, t]
        if n_contrasts > 1:
            _add_alternatives(
                pooled, alternatives, mean_size / 2, prevalence, mean_correlation,
                n_contrasts - 1, work,
            )  # fmt: skip
        top, total, result, share = work[0], work[1], out[place], f32(1 / n_terms)
        for t in range(width):
            result[t] = top[t] + _log(total[t] * share)


@kernel(fastmath=_FAST)
def tally(
    logs: np.ndarray, mixtures: np.ndarray, counts: np.ndarray, histogram: np.ndarray,
    totals: np.ndarray,
) -> None:  # fmt: skip
    """Compare log Bayes factors of the real outcome, in column 0, with those of its permutations.

    `counts` gets each feature's number of permutations that reach the real value, and that exceed
    1. `totals` gathers, for each column, the log likelihood ratio of each share of markers in
    `mixtures`, and last the largest value.
    """
    width = logs.shape[1]
    factors, bins = np.empty(width, np.float32), np.empty(width, np.uint32)
    for place in range(len(logs)):
        values, largest = logs[place], totals[len(mixtures)]
        real, reached, notable = f32(values[0] - TIE * (1 + abs(values[0]))), 0, 0
        for t in range(width):
            reached += values[t] >= real
            notable += values[t] > f32(1)
            factors[t] = _exp(min(values[t], f32(60)))
            position = (values[t] - f32(LOWEST)) * f32(BINS_PER_UNIT)
            bins[t] = np.int32(min(max(position, f32(0)), f32(N_BINS - 1)))
        counts[place, 0], counts[place, 1] = reached - 1, notable - (values[0] > 1)
        for t in range(width):
            largest[t] = max(largest[t], values[t])
        for t in range(1, width):
            histogram[bins[t]] += 1
        for index in range(len(mixtures)):
            share, total = f32(mixtures[index]), totals[index]
            for t in range(width):
                total[t] += _log(f32(1) - share + share * factors[t])
