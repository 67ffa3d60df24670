"""How a signature carries over: to each held-out cohort, and to a test table."""

import pandas as pd

from q2_featsel.evaluation.names import NESTED
from q2_featsel.evaluation.scores import Scores
from q2_featsel.study.taxonomy import name_features
from q2_featsel.visualizers.figures.charts import category, quantity
from q2_featsel.visualizers.figures.clinical import matrix
from q2_featsel.visualizers.parts import Facts, Figure, Part, Table
from q2_featsel.visualizers.text.performance import candidate_name, metric_of
from q2_featsel.wording import count, quoted

_ALL_OTHERS = "All the others"


def cohort_parts(scores: Scores) -> list[Part]:
    run, metric = scores.record, metric_of(scores).label
    if not run.holdout:
        return []
    chosen = scores.folds[(scores.folds["protocol"] == NESTED) & (scores.folds["chosen"] == "yes")]
    columns = {"held_out": "Held out", "n_test": "Samples", run.metric: metric}
    if len(cohorts := scores.cohorts):
        ends = cohorts[cohorts["trained_on"].isna()][["held_out", "low", "high"]]
        chosen, columns = chosen.merge(ends), columns | {"low": "From", "high": "To"}
    columns["n_selected"] = "Features"
    columns |= {"selector": "Selector", "classifier": "Classifier"} if run.inner_folds else {}
    table = Table(
        "performance-held-out",
        "Left out in turn",
        chosen[list(columns)].rename(columns=columns),
        f"Each {quoted(run.holdout)} as predicted from the others, with its own 95% interval. The "
        "overall interval is for these; a new one may differ as much as they differ here.",
        dict.fromkeys((metric, "From", "To"), ".3f"),
    )
    has_matrix = len(cohorts) and cohorts["trained_on"].notna().any()
    return [table, _matrix_figure(scores)] if has_matrix else [table]


def _matrix_figure(scores: Scores) -> Figure:
    rows, metric = scores.cohorts.drop(columns="protocol"), metric_of(scores).label
    cohorts = list(rows["held_out"].unique())
    rows = rows.assign(trained_on=rows["trained_on"].fillna(_ALL_OTHERS)).dropna(subset="score")
    domain = [metric_of(scores).chance, 1]
    spec = matrix(
        category("held_out", "Tested on", scale={"domain": cohorts}),
        category("trained_on", "Trained on", scale={"domain": [*cohorts, _ALL_OTHERS]}),
        quantity("score", scale={"domain": domain, "clamp": True}, legend=None),
        quantity("score", format=".2f"),
        dark=f"datum.score > {(domain[0] + 1) / 2}",
    )
    return Figure(
        "performance-transfer",
        "Training in one cohort and testing in another",
        spec,
        rows,
        f"The {metric} of the whole procedure. No cohort is tested on itself, and a pair that "
        "could not be scored is blank. A cohort in which nothing was selected scores as chance.",
        hover={"trained_on": "Trained on", "held_out": "Tested on", "score": metric}
        | {"low": "From", "high": "To", "n_selected": "Features"},
        formats=dict.fromkeys(("score", "low", "high"), ".3f"),
    )


def external_parts(scores: Scores, taxonomy: pd.Series | None) -> list[Part]:
    if not (test := scores.record.test):
        return []
    left_out = [f"{why}: {count(len(ids), 'sample')}." for why, ids in test.left_out.items()]
    facts = {
        "Test samples": " ".join([f"{test.samples:,} used.", *left_out]),
        "Features matched": (
            f"{test.features_matched:,} of the training table’s {test.features:,}, holding "
            f"{test.abundance_matched:.0%} of the test table’s abundance."
        ),
    }
    if test.scored:
        facts["Scored"] = f"{candidate_name(test.scored)}, fitted to all training samples."
    if not (size := len(test.signature)):
        return [Facts(facts)]
    facts["Signature matched"] = f"{size - len(test.unmatched):,} of {count(size, 'feature')}."
    names, lacking = name_features(map(str, test.signature), taxonomy), set(test.unmatched)
    features = pd.DataFrame(
        {"Rank": range(1, size + 1), "Feature": names["label"].to_numpy()}
        | {"In the test table": ["missing" if id_ in lacking else "yes" for id_ in test.signature]}
        | {"Feature ID": names.index}
    )
    title, caption = "The signature that was scored", "A missing feature counts as zero."
    return [Facts(facts), Table("test-signature", title, features, caption, quiet=["Feature ID"])]
