"""The T2D paper's Tables 6 and 7: how often 20 selected variables hold the true model."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from papers import published
from papers.run import Run
from q2_featsel.datasets.simulation import Simulation, simulate_hidden_marker
from q2_featsel.runtime import random_stream
from q2_featsel.selectors.base import Selector
from q2_featsel.selectors.isis import ISISSelector
from q2_featsel.selectors.mutual_info import MutualInfoSelector
from q2_featsel.visualizers.parts import Part, Table

N_SAMPLES, N_SELECTED = 50, 20
FORMULA = "Y = 2·X₁ + 3·sin X₂ + 2·X₃² + ε"

Simulator = Callable[[int, int, float, int], Simulation]


def simulate_non_linear(n_samples: int, n_features: int, rho: float, seed: int) -> Simulation:
    """`FORMULA`, on standard normal variables with pairwise correlation `rho`."""
    # Without its fourth variable, the other simulation's table is just that.
    table = np.delete(simulate_hidden_marker(n_samples, n_features + 1, rho, seed).table, 3, axis=1)
    noise = random_stream(seed, "non-linear").standard_normal(n_samples)
    outcome = 2 * table[:, 0] + 3 * np.sin(table[:, 1]) + 2 * table[:, 2] ** 2 + noise
    return Simulation(table, outcome, np.arange(3))


def simulations(run: Run) -> list[Part]:
    n_runs = run.effort.simulations
    isis = {"ISIS-SCAD": ISISSelector(n_features=N_SELECTED, abundance="raw")}
    sis = {"SIS-SCAD": ISISSelector(iterative=False, n_features=N_SELECTED, abundance="raw")}
    # Zero is a level that normal variables never take, so `bins` gives one level fewer.
    jmi = {
        f"JMI, {bins} bins": MutualInfoSelector("jmi", N_SELECTED, bins=bins, abundance="raw")
        for bins in (3, 4)
    }
    about = f"The share of {n_runs} runs in which {N_SELECTED} selected variables hold them all."
    tables = {
        6: (
            "three variables that act non-linearly",
            _recovery(simulate_non_linear, published.NON_LINEAR, isis | jmi, n_runs),
            f"{about} The text of the paper that we had lacks its formula; ours is {FORMULA}.",
        ),
        7: (
            "four variables, one of them uncorrelated with the outcome",
            _recovery(simulate_hidden_marker, published.HIDDEN_MARKER, isis | sis, n_runs),
            about,
        ),
    }
    return [
        Table(
            f"t2d-table-{number}",
            f"The T2D paper’s Table {number}: {title}",
            rows,
            caption,
            {"ρ": ".1f"} | dict.fromkeys(rows.columns[2:], ".2f"),
        )
        for number, (title, rows, caption) in tables.items()
    ]


def _recovery(
    simulate: Simulator,
    theirs: Mapping[int, Mapping[float, float]],
    selectors: Mapping[str, Selector],
    n_runs: int,
) -> pd.DataFrame:
    rows = []
    for p, by_rho in theirs.items():
        for rho, share in by_rho.items():
            tables = (simulate(N_SAMPLES, p, rho, seed) for seed in range(n_runs))
            found = [_finds_all(selectors, data, seed) for seed, data in enumerate(tables)]
            rows.append({"p": p, "ρ": rho, "Published": share, **pd.DataFrame(found).mean()})
    return pd.DataFrame(rows)


def _finds_all(selectors: Mapping[str, Selector], data: Simulation, seed: int) -> dict[str, bool]:
    # The true variables come first, where they would win every tie.
    order = random_stream(seed, "columns").permutation(data.table.shape[1])
    return {
        name: {*data.markers} <= {*order[selector.fit(data.table[:, order], data.labels).selected_]}
        for name, selector in selectors.items()
    }
