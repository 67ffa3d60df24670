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

# Nothing allocates in these, and counting references takes long to compile.
_plain = helper(_nrt=False)
_SUMS = {"reassoc", "contract"}
_summing = helper(_nrt=False, fastmath=_SUMS)


class Objective(NamedTuple):
    """Weighted mean loss + penalty(strength * l1_ratio) + a ridge, on scaled columns."""

    columns: np.ndarray
    scales: np.ndarray  # One over each column's deviation under these weights.
    n_free: int  # The first columns carry no penalty.
    weights: np.ndarray  # They sum to one.
    target: np.ndarray
    logistic: bool
    penalty: int
    l1_ratio: float
    ridge: float  # Added to strength * (1 - l1_ratio).


@_plain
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


@_plain
def _loss(logistic: bool, target: float, prediction: float) -> tuple[float, float, float]:
    """One sample's loss, residual and curvature."""
    if not logistic:
        return (target - prediction) ** 2 / 2, target - prediction, 1.0
    odds = np.exp(-abs(prediction))
    rarer = odds / (1 + odds)
    loss = np.log(1 + odds) + max(prediction, 0.0) - target * prediction
    residual = target - 1 + rarer if prediction > 0 else target - rarer
    return loss, residual, max(rarer * (1 - rarer), 1e-10)


@kernel(_nrt=False, fastmath=_SUMS)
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
            for cell in range(np.uint64(packed.starts[j]), np.uint64(packed.starts[j + 1])):
                total += values[cell] * vector[rows[cell]]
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
            for cell in range(np.uint64(packed.starts[j]), np.uint64(packed.starts[j + 1])):
                out[rows[cell]] += amount * values[cell]
        work += len(out) // 4 if slot >= 0 else 20 + packed.starts[j + 1] - packed.starts[j]
    return work


@kernel(_nrt=False, fastmath=_SUMS)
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
            for cell in range(np.uint64(packed.starts[j]), np.uint64(packed.starts[j + 1])):
                weighted = weights[rows[cell]] * values[cell]
                total += weighted
                squares += weighted * (values[cell] - 2 * loading * offset[rows[cell]])
        spread = squares - total**2 / mass
        out[k] = spread if spread > 1e-9 * squares else 0.0


@helper(fastmath=_SUMS)
def _evaluate(
    packed: Packed,
    objective: Objective,
    level: float,
    ridge: float,
    beta: np.ndarray,
    prediction: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> tuple[float, float, float, float]:
    """Fill in the three vectors. Returns the loss, the objective, and the sums of the last two.

    The residual is what remains once the intercept has taken its Newton step.
    """
    amounts = np.empty(len(objective.columns))
    cost = 0.0
    for k in range(len(amounts)):
        amounts[k] = beta[k] * objective.scales[k]
        if k >= objective.n_free and beta[k] != 0:
            cost += _penalty(objective.penalty, abs(beta[k]), level)[0] + ridge * beta[k] ** 2 / 2
    _combine(packed, objective.columns, amounts, prediction)
    loss = drift = mass = 0.0
    for i in range(len(prediction)):
        prediction[i] += beta[-1]
        weight = objective.weights[i]
        residual[i] = curvature[i] = 0.0
        if weight > 0:
            own, slope, bend = _loss(objective.logistic, objective.target[i], prediction[i])
            residual[i], curvature[i] = weight * slope, weight * bend
            loss += weight * own
            drift += residual[i]
            mass += curvature[i]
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


@helper(fastmath=_SUMS)
def _newton_step(
    packed: Packed,
    objective: Objective,
    support: np.ndarray,
    signs: np.ndarray,
    force: np.ndarray,
    ridge: float,
    curvature: np.ndarray,
    mass: float,
    tolerance: float,
    max_work: float,
    beta: np.ndarray,
) -> float:
    """Move `beta[support]` until `force`, the downhill gradient, is within the tolerance.

    A coefficient with a sign may not cross zero: it stops there and drops out.
    Returns the work done.
    """
    size, n = len(support), len(curvature)
    columns = np.empty(size, np.int64)
    for k in range(size):
        columns[k] = objective.columns[support[k]]
    scales, ridges, direction = np.empty(size), np.empty(size), np.empty(size)
    bent, image = np.empty(size), np.empty(n, np.float32)
    easing = np.empty(size)  # One over the curvature; zero once a coefficient has dropped out.
    variances(packed, columns, curvature, easing)
    for k in range(size):
        scales[k] = objective.scales[support[k]]
        ridges[k] = ridge if support[k] >= objective.n_free else 0.0
        easing[k] = 1 / (easing[k] * scales[k] ** 2 + ridges[k] + 1e-9 * mass)
        direction[k] = 0.0
    carry = work = 0.0
    for _ in range(2 * size + 10):
        worst = gain = 0.0
        for k in range(size):
            direction[k] = easing[k] * force[k] + carry * direction[k]
            if beta[support[k]] == 0 and signs[k] * direction[k] < 0:
                easing[k] = direction[k] = 0.0
            if easing[k] > 0:
                worst = max(worst, abs(force[k]))
            gain += force[k] * direction[k]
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
            force[k] -= length * bent[k]
            carry -= easing[k] * force[k] * bent[k] / height
        if blocked >= 0:
            beta[support[blocked]] = easing[blocked] = direction[blocked] = carry = 0.0
    return work


@_plain
def _choose_support(
    objective: Objective,
    level: float,
    ridge: float,
    tolerance: float,
    beta: np.ndarray,
    gradient: np.ndarray,
    support: np.ndarray,
    signs: np.ndarray,
    force: np.ndarray,
) -> tuple[int, float]:
    """List the coefficients that may move. Returns their number and the largest force on one."""
    size, worst = 0, 0.0
    for k in range(len(gradient)):
        if k < objective.n_free or beta[k] != 0 or level == 0:
            signs[size], force[size] = 0.0, gradient[k]
            if k >= objective.n_free:
                slope = _penalty(objective.penalty, abs(beta[k]), level)[1]
                signs[size] = np.sign(beta[k]) if slope > 0 else 0.0
                force[size] -= signs[size] * slope + ridge * beta[k]
            support[size], worst = k, max(worst, abs(force[size]))
            size += 1
    # A newcomer must pull harder than any member, and tied ones come singly. So of several
    # copies of a column, only the first enters a lasso.
    bar, members = level * (1 + TWINS) + max(worst, tolerance), size
    for k in range(objective.n_free, len(gradient)):
        if beta[k] != 0 or level == 0 or abs(gradient[k]) <= bar:
            continue
        excess, tied = abs(gradient[k]) - level, False
        if objective.l1_ratio == 1:
            for other in range(members, size):
                tied |= abs(abs(force[other]) - excess) <= TWINS * level
        if not tied:
            support[size], signs[size] = k, np.sign(gradient[k])
            force[size], worst = signs[size] * excess, max(worst, excess)
            size += 1
    return size, worst


@_plain
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = source` would add seconds to the first run's compilation."""
    for k in range(len(out)):
        out[k] = source[k]


@_plain
def _extrapolate(objective: Objective, strengths: np.ndarray, betas: np.ndarray, row: int) -> None:
    """Guess a row from those before it. A convex path is nearly straight, so follow it on."""
    reach, older = 0.0, max(row - 2, 0)
    stride = strengths[older] - strengths[row - 1]
    if objective.penalty == LASSO and stride > 0:
        reach = min((strengths[row - 1] - strengths[row]) / stride, 1.0)
    for k in range(betas.shape[1]):
        last = betas[row - 1, k]
        guess = last + reach * (last - betas[older, k])
        penalised = objective.n_free <= k < len(objective.columns)
        betas[row, k] = 0.0 if penalised and guess * last <= 0 else guess


@kernel
def descend(
    packed: Packed,
    objective: Objective,
    strengths: np.ndarray,
    tolerances: np.ndarray,
    first: int,
    max_steps: int,
    max_work: float,
    betas: np.ndarray,
    excesses: np.ndarray,
    predictions: np.ndarray,
    losses: np.ndarray,
    converged: np.ndarray,
    residual: np.ndarray,
) -> int:
    """Solve at each strength from `first` on, starting from `betas[first]`, which is overwritten.

    Row i of each output belongs to strength i. `excesses` is negative until a column enters
    and positive after, nearly linearly. Returns the first row that is not finished, which is
    short of the end if the call paused after `max_work`.
    """
    width, n = len(objective.columns), len(residual)
    gradient, signs, force = np.empty(width), np.empty(width), np.empty(width)
    support, watched = np.empty(width, np.int64), np.empty(width, np.int64)
    columns, found = np.empty(width, np.int64), np.empty(width)
    curvature, proposal = np.empty(n), np.empty(width + 1)
    work = 0.0
    for row in range(first, len(strengths)):
        beta, prediction, tolerance = betas[row], predictions[row], tolerances[row]
        level = strengths[row] * objective.l1_ratio
        ridge = strengths[row] - level + objective.ridge
        if row > first:
            _extrapolate(objective, strengths, betas, row)
        loss, value, drift, mass = _evaluate(
            packed, objective, level, ridge, beta, prediction, residual, curvature
        )
        converged[row], everything = False, row == first
        for _ in range(max_steps):
            # Columns far from entering are looked at only when the others have settled.
            count = 0
            for k in range(width):
                near = k < objective.n_free or beta[k] != 0 or abs(gradient[k]) > 0.9 * level
                if everything or near:
                    watched[count], columns[count] = k, objective.columns[k]
                    count += 1
            products(packed, columns[:count], residual, found)
            for k in range(count):
                gradient[watched[k]] = found[k] * objective.scales[watched[k]]
            size, worst = _choose_support(
                objective, level, ridge, tolerance, beta, gradient, support, signs, force
            )
            settled = max(worst, abs(drift)) <= tolerance
            if settled and count == width:
                converged[row] = True
                break
            everything = settled
            if settled:
                continue
            if work > max_work:
                return row
            _copy(beta, proposal)
            proposal[width] += drift / mass
            aim = max(0.5 * tolerance, 0.1 * worst)
            work += 50 * n + _newton_step(
                packed, objective, support[:size], signs, force, ridge, curvature, mass, aim,
                max_work, proposal,
            )  # fmt: skip
            before = value
            for _ in range(40):
                loss, value, drift, mass = _evaluate(
                    packed, objective, level, ridge, proposal, prediction, residual, curvature
                )
                if value <= before * (1 + 1e-12) + 1e-15 * objective.logistic:
                    break
                for k in range(width + 1):
                    proposal[k] = (proposal[k] + beta[k]) / 2
            _copy(proposal, beta)
        losses[row] = loss
        for k in range(width):
            excesses[row, k] = abs(gradient[k]) + mass * abs(beta[k]) - level
    return len(strengths)
