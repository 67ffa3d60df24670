"""Seeded tables with planted markers, for tests and benchmarks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from q2_featsel.errors import InputError
from q2_featsel.runtime import random_stream

ENTRIES_PER_BLOCK = 2_000_000
MARKER_PREVALENCE = (0.1, 0.5)
MARKER_READ_SHARE = 0.05


@dataclass(frozen=True)
class Simulation:
    """A samples x features table, each sample's outcome, and the markers' column indices."""

    table: Any
    labels: np.ndarray
    markers: np.ndarray

    @property
    def sample_ids(self) -> list[str]:
        return _ids("S", self.table.shape[0])

    @property
    def feature_ids(self) -> list[str]:
        return _ids("F", self.table.shape[1])


def simulate(
    n_samples: int,
    n_features: int,
    n_markers: int = 0,
    seed: int = 0,
    *,
    density: float = 0.1,
    n_classes: int = 2,
    numeric: bool = False,
    effect: float = 0.35,
    depth_spread: float = 0.5,
) -> Simulation:
    """Sparse counts (a `csc_array`) like an amplicon study's, built without a dense copy.

    Most features are rare, common ones are also more abundant, and deeper samples show more
    of them. `density` is the share of non-zero entries among the features that are no markers.
    Depth is log-normal with deviation `depth_spread`, and no sample is empty.

    A marker is present in 10-50% of controls, and in `effect` more of the cases. Markers hold
    few of the reads, so they hardly move the depth or the other features' proportions.

    The labels are `control` and `case`, equally many. With more classes they are `control`,
    `case1`, `case2`..., and the markers take turns among the cases. With `numeric` they are
    standard normal, and a marker's prevalence rises by `effect` from the lowest to the highest.
    """
    if not 0 <= n_markers < n_features:
        raise InputError("n_markers must be at least 0 and less than n_features.")
    if not 0 < density <= 0.9:
        raise InputError("density must be above 0 and at most 0.9. Try simulate_dense.")
    if n_classes < 2:
        raise InputError("n_classes must be at least 2.")
    rng = random_stream(seed, "simulate")
    labels, exposure = _outcome(n_samples, n_markers, n_classes, numeric, rng)
    median_depth = max(2000, 50 * density * n_features)
    depth = median_depth * rng.lognormal(0, depth_spread, n_samples)

    present = rng.random(exposure.shape) < (
        rng.uniform(*MARKER_PREVALENCE, n_markers) + effect * exposure
    )
    share = rng.lognormal(-0.5, 1, present.shape) * MARKER_READ_SHARE / max(n_markers, 10)
    planted = sparse.csc_array(np.ceil(present * share * depth[:, None]))
    background = _background(depth, n_features - n_markers, density, rng)

    order = rng.permutation(n_features)
    table = sparse.csc_array(sparse.hstack([planted, background], format="csc"))
    del background
    markers = np.argsort(order)[:n_markers]
    return Simulation(table[:, order], labels, np.sort(markers))


def simulate_dense(
    n_samples: int = 344,
    n_features: int = 17_473,
    n_markers: int = 10,
    seed: int = 0,
    *,
    block_size: int = 50,
    correlation: float = 0.5,
    numeric: bool = False,
) -> Simulation:
    """Relative abundances with no zeros (an array), like a gene catalogue's.

    Genes of one genome rise and fall together: within each block of `block_size` features,
    log abundances have the given `correlation`. The outcome follows the markers' log abundances,
    with alternating signs, plus noise. It is cut at its median into `control` and `case`,
    unless `numeric`.
    """
    if not 0 <= n_markers <= n_features:
        raise InputError("n_markers must be at least 0 and at most n_features.")
    rng = random_stream(seed, "simulate dense")
    block = np.arange(n_features) // block_size
    genomes = rng.standard_normal((n_samples, block[-1] + 1))
    logs = np.sqrt(1 - correlation) * rng.standard_normal((n_samples, n_features))
    logs += np.sqrt(correlation) * genomes[:, block]

    markers = np.sort(rng.choice(n_features, n_markers, replace=False))
    signal = logs[:, markers] @ (-1.0) ** np.arange(n_markers) / np.sqrt(max(n_markers, 1))
    number = signal + 0.5 * rng.standard_normal(n_samples)
    labels = number if numeric else np.where(number > np.median(number), "case", "control")
    return Simulation(special.softmax(logs + rng.normal(0, 1, n_features), axis=1), labels, markers)


def simulate_hidden_marker(
    n_samples: int = 50, n_features: int = 1000, rho: float = 0.5, seed: int = 0
) -> Simulation:
    """Simulation II of the T2D paper (Cai et al. 2015): a marker that looks like noise alone.

    Features are standard normal with pairwise correlation rho, except the fourth, which has
    sqrt(rho) with the rest. Y = 5 X1 + 5 X2 + 5 X3 - 15 sqrt(rho) X4 + noise, so that X4 is
    uncorrelated with Y.
    """
    rng = random_stream(seed, "simulate hidden marker")
    shared = rng.standard_normal(n_samples)
    table = np.sqrt(1 - rho) * rng.standard_normal((n_samples, n_features))
    table += np.sqrt(rho) * shared[:, None]
    table[:, 3] = shared
    labels = table[:, :4] @ [5, 5, 5, -15 * np.sqrt(rho)] + rng.standard_normal(n_samples)
    return Simulation(table, labels, np.arange(4))


def _outcome(
    n_samples: int, n_markers: int, n_classes: int, numeric: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and how much of the effect each sample gets for each marker (0 to 1)."""
    if numeric:
        number = rng.standard_normal(n_samples)
        return number, np.outer(special.ndtr(number), np.ones(n_markers))
    cases = ["case"] if n_classes == 2 else [f"case{code}" for code in range(1, n_classes)]
    codes = rng.permutation(n_samples) % n_classes
    marked_class = 1 + np.arange(n_markers) % len(cases)
    return np.array(["control", *cases])[codes], codes[:, None] == marked_class


def _background(
    depth: np.ndarray, n_features: int, density: float, rng: np.random.Generator
) -> sparse.csc_array:
    """Counts that have nothing to do with the outcome. The first feature is in every sample."""
    n_samples = len(depth)
    commonness = rng.standard_normal(n_features)
    sightings = rng.poisson(n_samples * _sighting_rates(commonness, density))
    level = 0.7 * commonness + rng.normal(0, 1, n_features)
    # Each sighting falls on a random entry of this list, where deep samples appear more often.
    richness = depth**0.3
    slots = np.repeat(np.arange(n_samples), np.ceil(16 * richness / richness.mean()).astype(int))

    blocks = []
    totals = np.zeros(n_samples)
    width = max(1, int(ENTRIES_PER_BLOCK / (n_samples * density)))
    for start in range(0, n_features, width):
        counts = sightings[start : start + width]
        cells = np.repeat(np.arange(len(counts)) * n_samples, counts)
        cells += slots[rng.integers(len(slots), size=len(cells))]
        cells = np.sort(np.append(cells, np.arange(n_samples if start == 0 else 0)))
        columns, rows = np.divmod(cells[np.diff(cells, prepend=-1) > 0], n_samples)
        amounts = np.exp(level[start + columns] + 1.2 * rng.standard_normal(len(rows)))
        totals += np.bincount(rows, amounts, n_samples)
        starts = np.searchsorted(columns, np.arange(len(counts) + 1))
        entries = (amounts, rows.astype(np.int32), starts.astype(np.int32))
        blocks.append(sparse.csc_array(entries, shape=(n_samples, len(counts))))
    for block in blocks:
        block.data = np.ceil(block.data * (depth / totals)[block.indices])
    return sparse.csc_array(sparse.hstack(blocks, format="csc"))


def _sighting_rates(commonness: np.ndarray, density: float) -> np.ndarray:
    """Poisson rates per sample, log-normal, such that the mean prevalence is `density`."""

    def rates(shift: float) -> np.ndarray:
        return np.minimum(np.exp(1.8 * commonness + shift), 4)

    return rates(optimize.brentq(lambda shift: -np.expm1(-rates(shift)).mean() - density, -40, 20))


def _ids(prefix: str, count: int) -> list[str]:
    """Padded, so that their sorted order is their order in the table."""
    digits = len(str(count - 1))
    return [f"{prefix}{index:0{digits}}" for index in range(count)]
