"""The signatures of the pipelines, and of the step that scores their folds.

QIIME 2 2022.11 refuses annotations on a pipeline.
"""

# mypy: allow-untyped-defs

import biom
from qiime2 import Metadata, MetadataColumn

from q2_featsel.evaluation.records import Part
from q2_featsel.methods import evaluation, prediction
from q2_featsel.methods.console import running
from q2_featsel.methods.intake import Request
from q2_featsel.methods.interrupts import interruptibly


def discover(
    ctx,
    table,
    metadata,
    taxonomy=None,
    groups=None,
    time=None,
    covariates=None,
    covariate_columns=None,
    cohorts=None,
    selector="npfs",
    fdr=0.1,
    n_features=None,
    classifier="weighted-ridge",
    folds=10,
    repeats=1,
    n_permutations=999,
    outcome="auto",
    classes=None,
    missing_samples="error",
    level="auto",
    abundance="auto",
    min_prevalence=0.0,
    min_abundance=0.0,
    depth_correction="auto",
    random_state=0,
    n_jobs=1,
):
    return _run(evaluation.discover, locals())


def train(
    ctx,
    table,
    metadata,
    taxonomy=None,
    groups=None,
    time=None,
    covariates=None,
    covariate_columns=None,
    cohorts=None,
    n_features=None,
    selector="auto",
    folds=10,
    repeats=1,
    fdr=0.1,
    n_permutations=999,
    outcome="auto",
    classes=None,
    missing_samples="error",
    level="auto",
    abundance="auto",
    min_prevalence=0.0,
    min_abundance=0.0,
    depth_correction="auto",
    random_state=0,
    n_jobs=1,
):
    return _run(prediction.train, locals())


def predict(
    ctx,
    model,
    table,
    taxonomy=None,
    covariates=None,
    metadata=None,
    groups=None,
    missing_samples="error",
):
    return _run(prediction.predict, locals())


def evaluate(
    ctx,
    table,
    metadata,
    test_table=None,
    taxonomy=None,
    groups=None,
    time=None,
    covariates=None,
    covariate_columns=None,
    cohorts=None,
    selectors=None,
    sizes=None,
    classifiers=None,
    folds=10,
    repeats=1,
    learning_curve=False,
    select_first=False,
    grid_only=False,
    holdout=None,
    test_metadata=None,
    test_groups=None,
    partitions=None,
    fdr=0.1,
    n_permutations=999,
    outcome="auto",
    classes=None,
    missing_samples="error",
    level="auto",
    abundance="auto",
    min_prevalence=0.0,
    min_abundance=0.0,
    depth_correction="auto",
    random_state=0,
    n_jobs=1,
):
    return _run(evaluation.evaluate, locals())


# The framework recycles a result only if its action lists all artifacts before parameters.
def _score_folds(
    table: biom.Table,
    test_table: biom.Table = None,
    metadata: MetadataColumn = None,
    plan: str = "{}",
    part: int = 1,
    n_parts: int = 1,
    holdout: MetadataColumn = None,
    test_metadata: MetadataColumn = None,
    test_groups: MetadataColumn = None,
    n_jobs: int = 1,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
) -> Part:
    request = Request(dict(locals()))
    with running():
        return evaluation.score_folds(request)


def _run(pipeline, arguments):
    ctx, request = arguments["ctx"], Request(arguments)
    with running():
        return interruptibly(ctx, lambda: pipeline(ctx, request))
