"""The page of `evaluate`: its choice, the estimate, then the whole grid."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from q2_featsel.evaluation.names import COVARIATES, NESTED, SELECT_FIRST
from q2_featsel.evaluation.plan import OWN_SIZE
from q2_featsel.evaluation.scores import Scores
from q2_featsel.study.taxonomy import name_features
from q2_featsel.visualizers.figures.charts import (
    WHOLE_NUMBERS,
    category,
    colours,
    guide,
    layer,
    quantity,
)
from q2_featsel.visualizers.figures.performance import estimate_parts
from q2_featsel.visualizers.figures.transfer import external_parts
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Figure, Paragraph, Part, Section, Spec, Table
from q2_featsel.visualizers.text import performance as text
from q2_featsel.visualizers.text.answer import opening_section, subject
from q2_featsel.visualizers.text.conditions import conditions_section, depth_cautions
from q2_featsel.visualizers.text.references import References
from q2_featsel.wording import count

_MOST_FOLD_ROWS = 20_000


def write_performance(output_dir: str, scores: Scores, taxonomy: pd.Series | None = None) -> None:
    run, references = scores.record, References()
    sentences = text.choice_sentence, text.estimate_sentence, text.added_value_sentence
    answer = " ".join(filter(None, (each(scores) for each in (*sentences, text.transfer_sentence))))
    methods = text.methods_sentences(scores, references.cite)
    grid, tables = _grid_parts(scores)
    sections = [
        opening_section(answer, [*text.cautions(scores), *depth_cautions(run)]),
        Section("The choice", grid),
        Section("Against the baselines", estimate_parts(scores)),
        Section("The test table", external_parts(scores, taxonomy)),
        Section("Every combination", tables),
        Section("Selecting first", _select_first_parts(scores)),
        Section("Sample size", _learning_parts(scores)),
        Section("Stability", _stability_parts(scores, taxonomy)),
        Section("Run time", _timing_parts(scores)),
        Section("Every fold", _fold_parts(scores)),
        conditions_section(replace(run, notes=run.notes + run.fold_notes)),
        references.section(methods),
    ]
    write_page(output_dir, "How well the signatures predict", sections, subject(run))


def _size_name(size: int) -> str:
    return "Own size" if size == OWN_SIZE else count(size, "feature")


def _named(scores: Scores, rows: pd.DataFrame) -> pd.DataFrame:
    """With the score under one name, and the classifiers under theirs."""
    rows = rows.rename(columns={scores.record.metric: "score"})
    return rows.assign(classifier=rows["classifier"].map(text.CLASSIFIER_NAMES))


def _signature_rows(scores: Scores, protocol: str) -> pd.DataFrame:
    grid = scores.grid
    own = (grid["protocol"] == protocol) & grid["selector"].isin(scores.record.plan.selectors)
    return _named(scores, grid[own])


def _lines(selectors: Sequence[str], x: Spec, y: Spec, **more: Spec) -> list[Spec]:
    """A line with points for each selector."""
    x = x | {"axis": WHOLE_NUMBERS | {"tickCount": 5}}
    shared = {"x": x, "y": y, "color": colours("selector", selectors)}
    return [layer("line", **shared, **more), layer("point", **shared)]


def _score_panels(scores: Scores, x: Spec, banded: bool = False, **more: Spec) -> Spec:
    """A panel for each classifier."""
    metric, plan = text.metric_of(scores), scores.record.plan
    y = quantity("score", metric.label, scale={"zero": False})
    layers = [*_lines(plan.selectors, x, y, **more), guide(y=metric.chance)]
    if banded:
        colour = colours("selector", plan.selectors)
        ends = {"y": y | {"field": "low"}, "y2": {"field": "high"}, "color": colour}
        mark, opacity = ("area", 0.15) if len(plan.sizes) > 1 else ("rule", 1)
        layers.insert(0, layer({"type": mark, "opacity": opacity}, x=x, **ends))
    width = 170 if len(scores.record.classifiers) > 2 else 280
    return {
        "facet": category("classifier"),
        "spec": {"width": width, "height": 200, "layer": layers},
    }


def _hover(scores: Scores, **more: str) -> dict[str, str]:
    names = {"selector": "Selector", "classifier": "Classifier", "n_selected": "Features"}
    return names | more | {"score": text.metric_of(scores).label}


def _grid_parts(scores: Scores) -> tuple[list[Part], list[Part]]:
    """The figure, and the tables."""
    metric, rows = text.metric_of(scores).label, _signature_rows(scores, NESTED)
    if not scores.selected_anything or rows["score"].isna().all():
        return [], []
    banded = bool(rows["low"].notna().any())
    caption = "Each is an honest estimate, but the best of many is partly luck."
    if scores.headline is not None:
        caption += " Quote the estimate for a combination chosen in training."
    if banded:
        caption += " Bands are 95% intervals."
    if scores.record.choice:
        caption += " Within noise means within one standard error of the paired difference."
    figure = Figure(
        "grid",
        f"{metric} by the size of the signature",
        _score_panels(scores, quantity("n_selected", "Features"), banded),
        rows[["selector", "size", "classifier", "n_selected", "score", "low", "high", "sd"]],
        caption,
        hover=_hover(scores) | {"low": "From", "high": "To"},
        formats=dict.fromkeys(("score", "low", "high"), ".3f"),
    )
    protocols = [each for each in scores.grid["protocol"].unique() if each != SELECT_FIRST]
    return [figure] if len(rows) > 1 else [], [_grid_table(scores, each) for each in protocols]


def _grid_table(scores: Scores, protocol: str) -> Table:
    """The T2D paper's layout: classifiers and selectors down, sizes across."""
    rows = _named(scores, scores.grid[scores.grid["protocol"] == protocol])
    own = rows["selector"].isin(scores.record.plan.selectors)
    baselines = rows[~own]
    table = rows[own].assign(size=rows["size"].map(_size_name))
    table = table.set_index(["classifier", "selector", "size"])["score"]
    sizes = list(map(_size_name, scores.record.plan.sizes))
    classifiers = [text.CLASSIFIER_NAMES[name] for name in scores.record.classifiers]
    order = pd.MultiIndex.from_product([classifiers, scores.record.plan.selectors])
    wide = table.unstack().reindex(index=order, columns=sizes)
    wide.columns = [name.removesuffix(" features").removesuffix(" feature") for name in sizes]
    for model, baseline in baselines.groupby("selector"):
        by_classifier = baseline.set_index("classifier")["score"]
        wide[text.model_label(NESTED, model)] = by_classifier[order.get_level_values(0)].to_numpy()
    label = text.metric_of(scores).label
    caption = (
        "The covariates alone are scored on all samples; the others, on what covariates leave."
    )
    return Table(
        f"grid-{protocol}",
        f"{text.PROTOCOL_LABELS[protocol]}: mean {label} by number of features",
        wide.rename_axis(["Classifier", "Selector"]).reset_index(),
        caption if COVARIATES in set(baselines["selector"]) else "",
        formats=dict.fromkeys(wide.columns, ".2f"),
        folded_rows=16,
    )


def _select_first_parts(scores: Scores) -> list[Part]:
    honest, leaky = (_signature_rows(scores, protocol) for protocol in (NESTED, SELECT_FIRST))
    if leaky.empty:
        return []
    metric, labels = text.metric_of(scores).label, text.PROTOCOL_LABELS
    rows = pd.concat([honest, leaky])[["protocol", "selector", "classifier", "n_selected", "score"]]
    dashes = {"domain": [labels[NESTED], labels[SELECT_FIRST]], "range": [[1, 0], [3, 3]]}
    style = category("protocol", scale=dashes, legend={"symbolType": "stroke", "labelLimit": 300})
    warning = (
        "These scores are no estimate of prediction. The features were selected on all samples, "
        "held-out ones included, and only the classifier was cross-validated. On these data that "
        f"changes the {metric} by {scores.selection_bias:+.2f} on average."
    )
    figure = Figure(
        "select-first",
        "How much selecting on all samples would overstate",
        _score_panels(scores, quantity("n_selected", "Features"), strokeDash=style),
        rows.assign(protocol=rows["protocol"].map(labels)),
        hover=_hover(scores, protocol="Protocol"),
        formats={"score": ".3f"},
    )
    return [Paragraph(warning, "caution"), figure, _grid_table(scores, SELECT_FIRST)]


def _learning_parts(scores: Scores) -> list[Part]:
    if scores.learning_curve.empty:
        return []
    rows = _named(scores, scores.learning_curve)
    rows = rows.assign(size=rows["size"].map(_size_name))
    figure = Figure(
        "learning-curve",
        f"{text.metric_of(scores).label} by the number of training samples",
        _score_panels(scores, quantity("n_train", "Training samples")),
        rows,
        "Selection and fitting use a part of each training fold; the held-out samples stay the "
        "same. A curve that still rises at its end says that more samples would help.",
        hover=_hover(scores, n_train="Training samples"),
        pick="size",
        formats={"score": ".3f", "n_train": ",.0f"},
    )
    return [figure]


def _stability_parts(scores: Scores, taxonomy: pd.Series | None) -> list[Part]:
    columns = {"selector": "Selector", "size": "Size", "stability": "Stability"}
    columns |= {"n_selected": "Mean features", "n_distinct": "Ever picked"}
    columns |= {"n_empty_folds": "Folds with none"}
    stability = scores.stability.assign(size=scores.stability["size"].map(_size_name))
    index = Table(
        "stability",
        "Agreement between the folds’ selections",
        stability.rename(columns=columns),
        "Nogueira’s index is 1 when every fold picks the same features, and 0 for random picks. "
        "Folds share most of their samples, so a new study would agree less.",
        {"Stability": ".2f", "Mean features": ".1f"},
    )
    picks = scores.frequencies
    if picks.empty:
        return [index]
    heading = picks["selector"] + " " + picks["size"].astype(str).replace(str(OWN_SIZE), "")
    shares = picks.assign(heading=heading.str.strip()).pivot(
        index="id", columns="heading", values="frequency"
    )
    shares = shares[heading.str.strip().unique()].fillna(0)
    shares = shares.loc[shares.mean(axis=1).sort_values(ascending=False, kind="stable").index]
    names = name_features(shares.index, taxonomy)
    table = pd.concat([names["label"].rename("Feature"), shares], axis=1)
    if (names["label"] != names.index).any():
        table["Feature ID"] = table.index
    frequencies = Table(
        "frequencies",
        "How often each feature was picked",
        table,
        "The share of the training folds, for each selector and size.",
        dict.fromkeys(shares.columns, ".0%"),
        quiet=[name for name in ["Feature ID"] if name in table],
    )
    return [index, frequencies]


def _timing_parts(scores: Scores) -> list[Part]:
    if len(scores.timings) < 2:
        return []
    rows = scores.timings.merge(scores.stability[["selector", "size", "n_selected"]])
    caption = "Processor time for one selection from a training fold, on one thread."
    return [run_time_figure(rows, caption)]


def run_time_figure(rows: pd.DataFrame, caption: str) -> Figure:
    """Fizzy's Fig. 3, from the columns `selector`, `n_selected` and `seconds`."""
    rows = rows.assign(seconds=rows["seconds"].clip(lower=1e-4))
    y = quantity("seconds", "Seconds (log scale)", scale={"type": "log"}, axis={"format": "~g"})
    return Figure(
        "run-time",
        "Run time by the number of features selected",
        {"layer": _lines(rows["selector"].unique(), quantity("n_selected", "Features"), y)},
        rows,
        caption,
        hover={"selector": "Selector", "n_selected": "Features", "seconds": "Seconds"},
        formats={"seconds": ".3g"},
    )


def _fold_parts(scores: Scores) -> list[Part]:
    folds, metric = scores.folds, scores.record.metric
    caption = "“Chosen” marks the combination that the fold’s own training samples favoured."
    if len(folds) > _MOST_FOLD_ROWS:
        folds = folds[folds["repeat"] == 1]
        caption += " This is the first repeat; `qiime tools export` gives all from the scores."
    folds = folds.sort_values("chosen", ascending=False, kind="stable")
    formats = {metric: ".3f", "weight": ".3g"}
    return [
        Table("folds", "The score of every model in every fold", folds, caption, formats, (), 10)
    ]
