"""The one solver of penalised models, on a working set of columns.

Each Newton step replaces the loss by a quadratic and the penalty by its tangent, and minimises
that by conjugate gradients over the non-zero coefficients. Unlike coordinate descent, this is
hardly slowed by correlated columns, and centring a sparse column costs nothing.

A vector of coefficients holds one for each column of the working set, then the intercept.
"""

from typing import NamedTuple

import numpy as np

from q2_featsel.kernels.columns import Packed
from q2_featsel.kernels.jit import helper, kernel

LASSO, SCAD, MCP = range(3)
SCAD_A = 3.7
MCP_GAMMA = 3.0

TWINS = 1e-6  # Gradients this close, relatively, may belong to copies of one column.

_SUMS = {"reassoc", "contract"}
_summing = helper(fastmath=_SUMS)


class Objective(NamedTuple):
    """Weighted mean loss + penalty(lambda * l1_ratio) + a ridge, on scaled columns."""

    columns: np.ndarray
    scales: np.ndarray  # One over each column's deviation under these weights.
    tie_keys: np.ndarray  # Of identical columns, the one with the lowest key enters.
    n_free: int  # The first columns carry no penalty.
    weights: np.ndarray  # They sum to one.
    logistic: bool
    penalty: int
    l1_ratio: float
    ridge: float  # Added to lambda * (1 - l1_ratio).


@helper
def _penalty(kind: int, size: float, level: float) -> tuple[float, float]:
    """The penalty on a coefficient of this size, and its slope."""
    if kind == MCP:
        size = min(size, MCP_GAMMA * level)
        return level * size - size**2 / (2 * MCP_GAMMA), max(level - size / MCP_GAMMA, 0.0)
    if kind == SCAD and size > level:
        size = min(size, SCAD_A * level)
        bend = (size - level) ** 2 / (2 * (SCAD_A - 1))
        return level * size - bend, (SCAD_A * level - size) / (SCAD_A - 1)
    return level * size, level


@helper(fastmath={"contract"}, forceinline=True)
def _logistic_loss(target: float, prediction: float) -> tuple[float, float, float]:
    """One sample's loss, residual and curvature.

    The exponential and the logarithm are series, good to 1e-13: unlike the library's, they
    are compiled to vector instructions.
    """
    size = abs(prediction)
    small = min(size, 40.0) / -256
    odds = 1.0
    for power in range(10, 0, -1):
        odds = 1 + small * (1 / power) * odds
    for _ in range(8):
        odds *= odds
    ratio, series = odds / (2 + odds), 0.0
    for power in range(27, 0, -2):
        series = 2 / power + ratio * ratio * series
    rarer = odds / (1 + odds)
    loss = ratio * series + (size + prediction) / 2 - target * prediction
    residual = target - 1 + rarer if prediction > 0 else target - rarer
    return loss, residual, max(rarer * (1 - rarer), 1e-10)


@kernel(fastmath=_SUMS)
def products(packed: Packed, columns: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Each column times the vector, in the vector's precision."""
    block, values, rows = packed.block, packed.values, packed.rows
    shift = 0.0
    for i in range(len(vector)):
        shift += packed.offset[i] * vector[i]
    for k in range(len(columns)):
        j = columns[k]
        slot = packed.slots[j]
        total = vector.dtype.type(0)
        if slot >= 0:
            for i in range(len(vector)):
                total += block[slot, i] * vector[i]
        else:
            for entry in range(np.uint64(packed.starts[j]), np.uint64(packed.starts[j + 1])):
                total += values[entry] * vector[rows[entry]]
        out[k] = total - packed.loadings[j] * shift


@_summing
def _combine(packed: Packed, columns: np.ndarray, amounts: np.ndarray, out: np.ndarray) -> int:
    """Set `out` to the columns' weighted sum. Returns the work that took."""
    block, values, rows = packed.block, packed.values, packed.rows
    shift = 0.0
    for k in range(len(columns)):
        shift -= packed.loadings[columns[k]] * amounts[k]
    for i in range(len(out)):
        out[i] = shift * packed.offset[i]
    work = 4 * len(out)
    for k in range(len(columns)):
        if amounts[k] == 0:
            continue
        j, amount = columns[k], out.dtype.type(amounts[k])
        slot = packed.slots[j]
        if slot >= 0:
            for i in range(len(out)):
                out[i] += amount * block[slot, i]
        else:
            for entry in range(np.uint64(packed.starts[j]), np.uint64(packed.starts[j + 1])):
                out[rows[entry]] += amount * values[entry]
        work += len(out) // 4 if slot >= 0 else 20 + packed.starts[j + 1] - packed.starts[j]
    return work


@kernel(fastmath=_SUMS)
def variances(packed: Packed, columns: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Each column's weighted sum of squares about its weighted mean; zero if it is constant."""
    block, values, rows, offset = packed.block, packed.values, packed.rows, packed.offset
    mass = offset_sum = offset_squares = 0.0
    for i in range(len(weights)):
        mass += weights[i]
        offset_sum += weights[i] * offset[i]
        offset_squares += weights[i] * offset[i] * offset[i]
    for k in range(len(columns)):
        j = columns[k]
        slot, loading = packed.slots[j], packed.loadings[j]
        total, squares = -loading * offset_sum, loading**2 * offset_squares
        if slot >= 0:
            for i in range(len(weights)):
                weighted = weights[i] * block[slot, i]
                total += weighted
                squares += weighted * block[slot, i]
        else:
            for entry in range(np.uint64(packed.starts[j]), np.uint64(packed.starts[j + 1])):
                weighted = weights[rows[entry]] * values[entry]
                total += weighted
                squares += weighted * (values[entry] - 2 * loading * offset[rows[entry]])
        spread = squares - total**2 / mass
        out[k] = spread if spread > 1e-9 * squares else 0.0


@_summing
def _evaluate(
    packed: Packed,
    objective: Objective,
    target: np.ndarray,
    level: float,
    ridge: float,
    beta: np.ndarray,
    amounts: np.ndarray,
    prediction: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> tuple[float, float, float, float]:
    """Fill in the last three vectors. Returns the loss, the objective, and the last two's sums.

    The residual is what remains once the intercept has taken its Newton step.
    """
    cost = 0.0
    for k in range(len(objective.columns)):
        amounts[k] = beta[k] * objective.scales[k]
        if k >= objective.n_free and beta[k] != 0:
            cost += _penalty(objective.penalty, abs(beta[k]), level)[0] + ridge * beta[k] ** 2 / 2
    _combine(packed, objective.columns, amounts, prediction)
    loss = drift = mass = 0.0
    intercept, weights = beta[-1], objective.weights
    for i in range(len(prediction)):
        weight, fitted = weights[i], prediction[i] + intercept
        if objective.logistic:
            own, slope, bend = _logistic_loss(target[i], fitted)
        else:
            own, slope, bend = (target[i] - fitted) ** 2 / 2, target[i] - fitted, 1.0
        prediction[i], residual[i], curvature[i] = fitted, weight * slope, weight * bend
        loss += weight * own
        drift += weight * slope
        mass += weight * bend
    for i in range(len(prediction)):
        residual[i] -= curvature[i] * (drift / mass)
    return loss, loss + cost, drift, mass


@_summing
def _centre_and_weigh(vector: np.ndarray, weights: np.ndarray, mass: float) -> float:
    """Subtract the weighted mean, which is returned, and multiply by the weights."""
    centre = 0.0
    for i in range(len(vector)):
        centre += weights[i] * vector[i]
    centre /= mass
    for i in range(len(vector)):
        vector[i] = (vector[i] - centre) * weights[i]
    return centre


@helper
def _newton_step(
    packed: Packed,
    objective: Objective,
    support: np.ndarray,
    signs: np.ndarray,
    negative_gradient: np.ndarray,
    ridge: float,
    curvature: np.ndarray,
    mass: float,
    tolerance: float,
    max_work: float,
    beta: np.ndarray,
    columns: np.ndarray,
    spare: np.ndarray,
    image: np.ndarray,
) -> float:
    """Move `beta[support]` until the gradient is within the tolerance.

    A coefficient with a sign may not cross zero: it stops there and drops out.
    The arguments after `beta` are scratch. Returns the work done.
    """
    size = len(support)
    for k in range(size):
        columns[k] = objective.columns[support[k]]
    scales, ridges, direction = spare[0], spare[1], spare[2]
    bent = spare[3]
    preconditioner = spare[4]  # One over the curvature; zero once a coefficient has dropped out.
    variances(packed, columns, curvature, preconditioner)
    for k in range(size):
        scales[k] = objective.scales[support[k]]
        ridges[k] = ridge if support[k] >= objective.n_free else 0.0
        preconditioner[k] = 1 / (preconditioner[k] * scales[k] ** 2 + ridges[k] + 1e-9 * mass)
        direction[k] = 0.0
    carry = work = 0.0
    for _ in range(2 * size + 10):
        worst = gain = 0.0
        for k in range(size):
            direction[k] = preconditioner[k] * negative_gradient[k] + carry * direction[k]
            if beta[support[k]] == 0 and signs[k] * direction[k] < 0:
                preconditioner[k] = direction[k] = 0.0
            if preconditioner[k] > 0:
                worst = max(worst, abs(negative_gradient[k]))
            gain += negative_gradient[k] * direction[k]
            bent[k] = direction[k] * scales[k]
        if worst <= tolerance or gain <= 0 or work > max_work:
            break
        work += 2 * _combine(packed, columns, bent, image)
        centre = _centre_and_weigh(image, curvature, mass)
        products(packed, columns, image, bent)
        height = 0.0
        for k in range(size):
            bent[k] = bent[k] * scales[k] + ridges[k] * direction[k]
            height += bent[k] * direction[k]
        length, blocked = gain / height if height > 0 else np.inf, -1
        for k in range(size):
            if signs[k] * direction[k] < 0 and -beta[support[k]] / direction[k] < length:
                length, blocked = -beta[support[k]] / direction[k], k
        if length == np.inf:
            break
        beta[-1] -= length * centre
        carry = 0.0
        for k in range(size):
            beta[support[k]] += length * direction[k]
            negative_gradient[k] -= length * bent[k]
            carry -= preconditioner[k] * negative_gradient[k] * bent[k] / height
        if blocked >= 0:
            beta[support[blocked]] = preconditioner[blocked] = direction[blocked] = carry = 0.0
    return work


@helper
def _choose_support(
    objective: Objective,
    level: float,
    ridge: float,
    tolerance: float,
    beta: np.ndarray,
    gradient: np.ndarray,
    support: np.ndarray,
    signs: np.ndarray,
    negative_gradient: np.ndarray,
) -> tuple[int, float]:
    """List the coefficients that may move. Returns their number and their largest gradient."""
    size, worst = 0, 0.0
    for k in range(len(objective.columns)):
        if k < objective.n_free or beta[k] != 0 or level == 0:
            signs[size], negative_gradient[size] = 0.0, gradient[k]
            if k >= objective.n_free:
                slope = _penalty(objective.penalty, abs(beta[k]), level)[1]
                signs[size] = np.sign(beta[k]) if slope > 0 else 0.0
                negative_gradient[size] -= signs[size] * slope + ridge * beta[k]
            support[size], worst = k, max(worst, abs(negative_gradient[size]))
            size += 1
    # A newcomer needs a larger gradient than any member, and tied ones come singly. So of
    # several copies of a column, only one enters a lasso.
    threshold, members = level * (1 + TWINS) + max(worst, tolerance), size
    for k in range(objective.n_free, len(objective.columns)):
        if beta[k] != 0 or level == 0 or abs(gradient[k]) <= threshold:
            continue
        excess, place = abs(gradient[k]) - level, size
        if objective.l1_ratio == 1:
            for other in range(members, size):
                if abs(abs(negative_gradient[other]) - excess) <= TWINS * level:
                    place = other
        if place == size or objective.tie_keys[k] < objective.tie_keys[support[place]]:
            support[place], signs[place] = k, np.sign(gradient[k])
            negative_gradient[place], worst = signs[place] * excess, max(worst, excess)
            size += place == size
    return size, worst


@helper
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = source` takes seconds to compile."""
    for k in range(len(out)):
        out[k] = source[k]


@helper
def _extrapolate(objective: Objective, lambdas: np.ndarray, betas: np.ndarray, row: int) -> None:
    """Guess a row from those before it. A convex path is nearly straight, so follow it on."""
    reach, older = 0.0, max(row - 2, 0)
    stride = lambdas[older] - lambdas[row - 1]
    if objective.penalty == LASSO and stride > 0:
        reach = min((lambdas[row - 1] - lambdas[row]) / stride, 1.0)
    for k in range(betas.shape[1]):
        last = betas[row - 1, k]
        guess = last + reach * (last - betas[older, k])
        penalised = objective.n_free <= k < len(objective.columns)
        betas[row, k] = 0.0 if penalised and guess * last <= 0 else guess


def scratch(width: int, n_samples: int) -> tuple[np.ndarray, ...]:
    """The last arguments of `descend`, for paths of up to `width` coefficients."""
    by_column = np.empty((10, width)), np.empty((3, width), np.int64)
    return *by_column, np.empty(n_samples), np.empty(n_samples, np.float32)


@kernel
def descend(
    packed: Packed, batch: Objective, starts: np.ndarray, targets: np.ndarray, which: np.ndarray,
    lambdas: np.ndarray, tolerances: np.ndarray, done: int, max_steps: int, max_work: float,
    betas: np.ndarray, excesses: np.ndarray, predictions: np.ndarray, losses: np.ndarray,
    converged: np.ndarray, residuals: np.ndarray,
    reals: np.ndarray, indices: np.ndarray, curvature: np.ndarray, image: np.ndarray,
) -> int:  # fmt: skip
    """Solve the paths in `which`, one after another, at each of their lambdas.

    Path p has the columns from `starts[p]` to `starts[p + 1]`, the last being its intercept.
    Row i of each output belongs to its lambda i, and row 0 of `betas` holds the first guess.
    `excesses` is negative until a column enters and positive after, nearly linearly.
    Returns how many solutions are done, which is not all if the call paused after `max_work`.
    """
    gradient, signs, negative_gradient, found = reals[0], reals[1], reals[2], reals[3]
    support, watched, columns = indices[0], indices[1], indices[2]
    work, n, rows = 0.0, len(curvature), len(lambdas)
    for at in range(done, rows * len(which)):
        path, row = which[at // rows], at % rows
        first, end = starts[path], starts[path + 1] - 1
        width, target, residual = end - first, targets[path], residuals[path]
        objective = Objective(
            batch.columns[first:end], batch.scales[first:end], batch.tie_keys[first:end],
            batch.n_free, batch.weights, batch.logistic, batch.penalty, batch.l1_ratio, batch.ridge,
        )  # fmt: skip
        beta, proposal = betas[row][first : end + 1], reals[4][: width + 1]
        prediction, tolerance = predictions[row, path], tolerances[row, path]
        level = lambdas[row, path] * batch.l1_ratio
        ridge = lambdas[row, path] - level + batch.ridge
        if row > 0 and at > done:
            _extrapolate(objective, lambdas[:, path], betas[:, first : end + 1], row)
        if work > max_work:
            return at
        loss, value, drift, mass = _evaluate(
            packed, objective, target, level, ridge, beta, found, prediction, residual, curvature
        )
        converged[row, path], everything = False, row == 0 or at == done
        for _ in range(max_steps):
            # Columns far from entering are looked at only when the others have settled.
            count = 0
            for k in range(width):
                near = k < batch.n_free or beta[k] != 0 or abs(gradient[k]) > 0.9 * level
                if everything or near:
                    watched[count], columns[count] = k, objective.columns[k]
                    count += 1
            products(packed, columns[:count], residual, found)
            for k in range(count):
                gradient[watched[k]] = found[k] * objective.scales[watched[k]]
            size, worst = _choose_support(
                objective,
                level,
                ridge,
                tolerance,
                beta,
                gradient,
                support,
                signs,
                negative_gradient,
            )
            settled = worst <= tolerance and abs(drift) <= tolerance
            if settled and count == width:
                converged[row, path] = True
                break
            everything = settled
            if settled:
                continue
            if work > max_work:
                return at
            _copy(beta, proposal)
            proposal[width] += drift / mass
            aim = max(0.5 * tolerance, 0.1 * worst)
            work += 50 * n + _newton_step(
                packed, objective, support[:size], signs, negative_gradient, ridge, curvature,
                mass, aim, max_work, proposal, columns[:size], reals[5:], image,
            )  # fmt: skip
            before = value
            for _ in range(40):
                loss, value, drift, mass = _evaluate(
                    packed, objective, target, level, ridge, proposal, found, prediction, residual,
                    curvature,
                )  # fmt: skip
                if value <= before * (1 + 1e-12) + 1e-15 * batch.logistic:
                    break
                for k in range(width + 1):
                    proposal[k] = (proposal[k] + beta[k]) / 2
            _copy(proposal, beta)
        work += n * (10 + width // 16)
        losses[row, path] = loss
        for k in range(width):
            excesses[row, first + k] = abs(gradient[k]) + mass * abs(beta[k]) - level
    return rows * len(which)
