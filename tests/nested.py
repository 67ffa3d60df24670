"""Small tables in the styles of MetaPhlAn, Kraken and HUMAnN, as frames of samples by rows."""

import numpy as np
import pandas as pd


def abundances(seed, n_samples, names):
    rng = np.random.default_rng(seed)
    shape = n_samples, len(names)
    values = np.exp(rng.normal(3, 1, shape)) * (rng.random(shape) < 0.8)
    values[1::2, 0] = 20 * (values[1::2, 0] + 20)
    return pd.DataFrame(values, [f"S{i:02}" for i in range(n_samples)], names)


def lineages(n, letters="kpcofgs", separator="|", prefixed=True):
    """Each taxon has two below it."""

    def level(j, step, letter):
        name = f"{letter.upper()}{j >> len(letters) - 1 - step}" if step else "Bacteria"
        return f"{letter}__{name}" if prefixed else name

    return [separator.join(level(j, *pair) for pair in enumerate(letters)) for j in range(n)]


def with_sums(leaves, separator="|"):
    """Add a row for each ancestor."""
    rows = {}
    for name, values in leaves.items():
        levels = name.split(separator)
        for end in range(1, len(levels) + 1):
            key = separator.join(levels[:end])
            rows[key] = rows.get(key, 0) + values
    return pd.DataFrame(rows)


def humann(seed=0, n_samples=40, separator="|"):
    """The whole table, and the ids of the pathways' totals."""
    totals = [f"PWY-{j}: route {j}; from A" for j in range(30)]
    taxa = "g__Alpha.s__Alpha_one", "unclassified"
    names = [f"{name}|{taxon}" for name in [*totals, "UNINTEGRATED"] for taxon in taxa]
    table = with_sums(abundances(seed, n_samples, names))
    table["UNMAPPED"] = 1e4 * 3.0 ** (np.arange(n_samples) % 2)
    return table.rename(columns=lambda name: name.replace("|", separator)), totals
