"""NPFS as published: a binomial test of how many bootstraps pick a feature."""

import numpy as np
from scipy import special

from q2_featsel.errors import InputError

FIRST_PICKS = 15


def binomial_tail(n_bootstraps: int, chance: float) -> np.ndarray:
    """For each possible count, the probability of as many when each pick has this `chance`."""
    return special.bdtrc(np.arange(n_bootstraps + 1) - 1, n_bootstraps, min(1, chance))


def first_picks(n_eligible: int) -> int:
    """Few enough that most features go unpicked."""
    return min(FIRST_PICKS, max(1, n_eligible // 2))


def published_picks(picks: int | None, n_eligible: int) -> int:
    """The picks in each bootstrap when the binomial test alone decides."""
    if picks is None:
        return FIRST_PICKS if n_eligible > FIRST_PICKS else first_picks(n_eligible)
    if picks >= n_eligible:
        raise InputError(
            f"`picks` is {picks:,}, but only {n_eligible:,} features are eligible: every "
            "bootstrap would pick them all. Lower `picks`, or leave it unset."
        )
    return picks
