"""The result of an evaluation: plain tables, and a record of the run."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

# In the `selector` column, beside the selectors' own names.
ALL_FEATURES, COVARIATES = "all-features", "covariates"
# In the `model` column, beside those two.
SIGNATURE, WITH_COVARIATES = "signature", "signature-and-covariates"

NESTED, SHUFFLED, EXTERNAL, SELECT_FIRST = "nested", "shuffled", "external", "select-first"


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores are in the column that `run["metric"]` names: `auc`, or `r2` for a number.

    Attributes
    ----------
    folds
        A row for each protocol, selector, size, classifier, repeat and fold.
    grid
        The same, averaged over repeats and folds. Its best row overstates.
    estimates
        The headline and the baselines, each with its 95% interval.
    predictions
        The held-out predictions behind `estimates`.
    roc
        Their ROC curves, averaged over folds.
    stability, frequencies
        Nogueira's index for each selector and size, and how often each feature was picked.
    learning_curve
        Mean scores by the number of training samples.
    timings
        Processor seconds for one selection. Nothing else differs between equal runs.
    run
        The plan, the samples, the adjustments and notes.
    """

    folds: pd.DataFrame
    grid: pd.DataFrame
    estimates: pd.DataFrame
    predictions: pd.DataFrame
    roc: pd.DataFrame
    stability: pd.DataFrame
    frequencies: pd.DataFrame
    learning_curve: pd.DataFrame
    timings: pd.DataFrame
    run: dict[str, Any]

    def estimate(self, model: str = SIGNATURE, protocol: str = NESTED) -> pd.Series | None:
        """A row of `estimates`, with its `score`, `low` and `high`; None if it was not scored."""
        rows = self.estimates
        rows = rows[(rows["model"] == model) & (rows["protocol"] == protocol)]
        return rows.iloc[0] if len(rows) else None

    @property
    def headline(self) -> pd.Series | None:
        """The held-out score of the signature and classifier that each training fold chose."""
        return self.estimate()
