"""The forms in which counts reach us. Each takes dense counts and a generator."""

import numpy as np


def shares(values):
    return values / np.maximum(values.sum(axis=1, keepdims=True), 1e-300)


def floored(counts, floor):
    return counts * (counts >= floor)


def denoised(counts, rng):
    """As DADA2 does, keep no singleton, and few of the features with under ten reads."""
    return floored(counts, 2) * (rng.random(counts.shape) < (counts / 10) ** 1.3)


def scaled(counts):
    return np.rint(shares(counts) * np.median(counts.sum(axis=1)))


def per_length(counts, rng, noise=0.0):
    """Percentages of reads over length. With noise they are, like MetaPhlAn's, no whole ratios."""
    lengths = rng.lognormal(0, 0.7, counts.shape[1]) * rng.lognormal(0, noise, counts.shape)
    return (100 * shares(floored(counts, 2) / lengths)).round(5)


FORMS = {
    "counts": lambda counts, rng: counts,
    "no singletons": lambda counts, rng: floored(counts, 2),
    "none under 10": lambda counts, rng: floored(counts, 10),
    "denoised": denoised,
    "denoised shares": lambda counts, rng: shares(denoised(counts, rng)),
    "scaled": lambda counts, rng: scaled(counts),
    "scaled, no singletons": lambda counts, rng: scaled(floored(counts, 2)),
    "counts + 1": lambda counts, rng: counts + 1,
    "shares of counts + 0.5": lambda counts, rng: shares(counts + 0.5),
    "CPM": lambda counts, rng: np.rint(1e6 * shares(counts)),
    "rounded shares": lambda counts, rng: shares(counts).round(4),
    "per length": per_length,
    "profile": lambda counts, rng: per_length(counts, rng, noise=0.2),
}


def community(rng, n_samples=80, n_features=400, reads=20_000):
    logs = rng.normal(0, 1.3, (n_samples, n_features)) + rng.normal(0, 2.2, n_features)
    return rng.poisson(reads * shares(np.exp(logs)))


def sequenced(counts, shallow, rng, ratio=3):
    """Subsample every sample a little, and the `shallow` ones `ratio` times more."""
    kept = np.where(shallow, 1 / ratio, 1) * rng.uniform(0.55, 1, len(counts))
    return rng.binomial(counts.astype(int), kept[:, None]).astype(float)


def uneven(form, seed, counts=None, ratio=3):
    """A table with no signal, whose class 1 is the shallower; and its labels."""
    rng = np.random.default_rng(seed)
    counts = community(rng) if counts is None else counts
    labels = rng.permutation(len(counts)) % 2
    return FORMS[form](sequenced(counts, labels, rng, ratio), rng), labels
