"""The selectors' actions. Their types and help come from their specs."""

import biom
from qiime2 import Metadata, MetadataColumn

from q2_featsel.methods.outputs import SelectorOutputs, run_selector


def npfs(
    table: biom.Table,
    metadata: MetadataColumn,
    criterion: str = "two-part",
    binning: str = "quantile",
    bins: int = 3,
    beta: float = 1.0,
    gamma: float = 1.0,
    picks: int | None = None,
    n_bootstraps: int = 100,
    alpha: float = 0.01,
    bias: float = 0.0,
    fdr: float = 0.1,
    n_features: int | None = None,
    n_permutations: int = 999,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("npfs", locals())


def mutual_info(
    table: biom.Table,
    metadata: MetadataColumn,
    criterion: str = "jmi",
    n_features: int = 15,
    binning: str = "quantile",
    bins: int = 3,
    beta: float = 1.0,
    gamma: float = 1.0,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("mutual-info", locals())


def lasso(
    table: biom.Table,
    metadata: MetadataColumn,
    l1_ratio: float = 1.0,
    loss: str = "auto",
    folds: int = 10,
    rule: str = "min",
    strength: float | None = None,
    n_features: int | None = None,
    n_permutations: int = 999,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("lasso", locals())


def stability(
    table: biom.Table,
    metadata: MetadataColumn,
    l1_ratio: float = 1.0,
    loss: str = "auto",
    picks: int | None = None,
    n_bootstraps: int = 100,
    fdr: float = 0.1,
    n_features: int | None = None,
    n_permutations: int = 999,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("stability", locals())


def isis(
    table: biom.Table,
    metadata: MetadataColumn,
    iterative: bool = True,
    penalty: str = "scad",
    loss: str = "auto",
    tune: str = "ebic",
    screen_size: int | None = None,
    n_features: int | None = None,
    n_permutations: int = 999,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("isis", locals())


def random_forest(
    table: biom.Table,
    metadata: MetadataColumn,
    n_features: int = 15,
    n_estimators: int = 500,
    max_features: float | None = None,
    min_samples_leaf: int = 1,
    outcome: str = "auto",
    classes: list | None = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("random-forest", locals())


def lefse(
    table: biom.Table,
    metadata: MetadataColumn,
    alpha: float = 0.05,
    threshold: float = 2.0,
    n_bootstraps: int = 30,
    n_features: int | None = None,
    outcome: str = "auto",
    classes: list | None = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> SelectorOutputs:
    return run_selector("lefse", locals())
