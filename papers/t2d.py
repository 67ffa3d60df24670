"""The T2D paper's Tables 2 to 5 and Figs. 1 to 3, under its protocol and under the nested one."""

import pandas as pd

from papers import published
from papers.cohorts import ENSEMBLES, SELECTOR_NAMES, Cohort, plan
from papers.run import Run, described
from q2_featsel.datasets import simulate_dense
from q2_featsel.evaluation.experiment import evaluate
from q2_featsel.evaluation.names import NESTED, SELECT_FIRST
from q2_featsel.evaluation.scores import Scores
from q2_featsel.study.intake import take_in
from q2_featsel.study.study import Study
from q2_featsel.visualizers.pages.performance import write_performance
from q2_featsel.visualizers.parts import Links, Paragraph, Part, Table
from q2_featsel.visualizers.text.performance import CLASSIFIER_NAMES

PUBLISHED = "Published"
PROTOCOLS = {SELECT_FIRST: "Select-first", NESTED: "Nested"}


def accuracy(cohort: Cohort, run: Run) -> list[Part]:
    study, slug = cohort.study(run), f"t2d-{cohort.name.lower()}"
    tables = {number: published.auc_table(number) for number in cohort.auc_tables}
    if not run.effort.every_size:
        kept = {*cohort.sizes.values(), *(table.columns[0] for table in tables.values())}
        tables = {n: table.loc[:, table.columns.isin(kept)] for n, table in tables.items()}
    # Every selector at every size: Fig. 2 has the ensembles at the sizes of ISIS.
    sizes = {size for table in tables.values() for size in table.columns}
    scores = evaluate(study, plan(run, SELECTOR_NAMES, sizes, select_first=True))
    curves = _learning_curves(cohort, run, study)

    links = {}
    for text, name, result in [
        ("Figs. 1 and 2: AUC by the size of the signature", f"{slug}-figures-1-2", scores),
        ("Fig. 3: AUC by the number of samples", f"{slug}-figure-3", curves),
    ]:
        folder, links[f"The T2D paper’s {text}"] = run.page(name)
        write_performance(folder, result, run.taxonomy(cohort.table))
    return [
        Paragraph(
            f"The paper has {published.N_GENES:,} genes. Here: {described(cohort.table, study)}. "
            "Select-first is the paper’s protocol, as its methods read: it selects on all samples, "
            "and cross-validates only the classifier. Nested selects again in each training fold, "
            "and is the one that estimates prediction."
        ),
        _best_sizes_table(cohort, slug, tables, _aucs(scores), _on_noise(cohort, run, study)),
        *(_auc_table(number, table, _aucs(scores)) for number, table in tables.items()),
        Links(links),
    ]


def _aucs(scores: Scores) -> pd.Series:
    return scores.grid.set_index(["protocol", "classifier", "selector", "size"])["auc"].sort_index()


def _learning_curves(cohort: Cohort, run: Run, study: Study) -> Scores:
    sizes = {name: cohort.sizes[name] for name in (*ENSEMBLES, "isis")}
    settings = {"classifiers": ["svm"], "repeats": run.effort.repeats, "learning_curve": True}
    return evaluate(study, plan(run, sizes, sizes.values(), **settings))


def _on_noise(cohort: Cohort, run: Run, study: Study) -> pd.Series:
    """The cohort's labels beside a table of the paper's shape that has nothing to do with them."""
    n_features = run.effort.noise_features or published.N_GENES
    table = simulate_dense(len(study.rows), n_features, n_markers=0).table
    settings = {"classifiers": ["svm"], "select_first": True}
    noise = take_in(table, study.outcome.values, outcome="classes")
    return _aucs(evaluate(noise, plan(run, SELECTOR_NAMES, cohort.sizes.values(), **settings)))


def _best_sizes_table(
    cohort: Cohort, slug: str, tables: dict[int, pd.DataFrame], real: pd.Series, noise: pd.Series
) -> Table:
    theirs, rows = pd.concat(tables.values()), []
    for selector, size in cohort.sizes.items():
        row = {"Selector": SELECTOR_NAMES[selector], "Features": size}
        row[PUBLISHED] = theirs.loc[("svm", selector), size]
        for ending, aucs in [("", real), (", on noise", noise)]:
            row |= {name + ending: aucs[p, "svm", selector, size] for p, name in PROTOCOLS.items()}
        rows.append(row)
    return Table(
        slug,
        f"{cohort.name} cohort: the SVM’s AUC at the paper’s best sizes",
        pd.DataFrame(rows),
        "Noise is a simulated gene table that has nothing to do with the labels. A sound "
        "protocol scores about 0.5 on it.",
        dict.fromkeys(list(rows[0])[2:], ".2f"),
    )


def _auc_table(number: int, theirs: pd.DataFrame, aucs: pd.Series) -> Table:
    rows, sizes = [], list(map(str, theirs.columns))
    for (classifier, selector), values in theirs.iterrows():
        names = CLASSIFIER_NAMES[classifier], SELECTOR_NAMES[selector]
        rows.append((*names, PUBLISHED, *values))
        for protocol, name in PROTOCOLS.items():
            rows.append((*names, name, *aucs[protocol, classifier, selector].loc[theirs.columns]))
    return Table(
        f"t2d-table-{number}",
        f"The T2D paper’s Table {number}: AUC by the number of features",
        pd.DataFrame(rows, columns=["Classifier", "Selector", "Source", *sizes]),
        formats=dict.fromkeys(sizes, ".2f"),
        folded_rows=9,
    )
