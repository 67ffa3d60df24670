"""The T2D paper's two cohorts, and its protocol."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from papers.run import Run
from q2_featsel.evaluation.plan import Plan
from q2_featsel.study.study import Study

SELECTOR_NAMES = {
    "mrmr": "mRMR",
    "stability": "Lasso ensemble",
    "stability-enet": "Elastic-net ensemble",
    "isis": "ISIS-SCAD",
}
ENSEMBLES = ("stability", "stability-enet")


@dataclass(frozen=True)
class Cohort:
    name: str
    table: str
    column: str
    # The column's values that the paper counts as cases.
    cases: tuple[str, ...]
    control: str
    # The paper's tables for mRMR with the ensembles, and for ISIS.
    auc_tables: tuple[int, int]
    # For each selector, the size that the paper singles out; mRMR's is its best with the SVM.
    sizes: Mapping[str, int]

    def study(self, run: Run, women_only: bool = False) -> Study:
        names = dict.fromkeys(self.cases, "case") | {self.control: "control"}
        labels = run.column(self.table, self.column).replace(names)
        if women_only:
            labels = labels.where(run.column(self.table, "sex").str.casefold() == "female")
        return run.study(self.table, labels, ["control", "case"])


_ENSEMBLE_SIZES = dict.fromkeys(ENSEMBLES, 60)
CHINESE = Cohort(
    *("Chinese", "t2d-qin2012", "t2d", ("T2D",), "control"),
    auc_tables=(2, 3),
    sizes={"mrmr": 50, **_ENSEMBLE_SIZES, "isis": 48},
)
# The paper's 102 cases are the women with diabetes and those with impaired glucose tolerance.
EUROPEAN = Cohort(
    *("European", "t2d-karlsson2013", "glucose_status", ("T2D", "IGT"), "NGT"),
    auc_tables=(4, 5),
    sizes={"mrmr": 20, **_ENSEMBLE_SIZES, "isis": 24},
)


def plan(run: Run, selectors: Iterable[str], sizes: Iterable[int], **more: Any) -> Plan:
    """The paper reports every cell of its grid, so none is chosen."""
    names = list(selectors)
    options = {name: {"n_bootstraps": run.effort.bootstraps} for name in names if name in ENSEMBLES}
    return Plan(names, list(sizes), folds=run.effort.folds, grid_only=True, options=options, **more)
