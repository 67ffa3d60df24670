"""The best markers subject by subject: over time, and joined between classes."""

import numpy as np
import pandas as pd

from q2_featsel.selectors.record import SelectionRun
from q2_featsel.stats.distributions import MOST_TRACED_MARKERS, Distributions
from q2_featsel.study.covariates import varies_within
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures.charts import category, colours, layer, quantity
from q2_featsel.visualizers.figures.distributions import abundance_scale, feature_panels
from q2_featsel.visualizers.figures.theme import GREY
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Figure, Section, Spec
from q2_featsel.visualizers.signature import Markers, sample_times
from q2_featsel.wording import first_of, quoted

# With many samples, half as many features are drawn.
FEW_SAMPLES, MOST_SAMPLES = 500, 1600
_THIN: Spec = {"type": "line", "strokeWidth": 0.8, "opacity": 0.45}


def subjects_section(markers: Markers, spread: Distributions, run: SelectionRun) -> Section:
    parts = []
    if markers.study.design.groups is not None and not markers.features.empty:
        if spread.period_medians is not None:
            parts.append(_trajectories(markers, spread.bands, spread.period_medians, run))
        if spread.subject_means is not None:
            parts.append(_pairs(markers, spread.subject_means))
    return Section("Subject by subject", parts)


def _n_panels(markers: Markers) -> int:
    few = len(markers.study.rows) <= FEW_SAMPLES
    return min(len(markers.features), MOST_TRACED_MARKERS if few else MOST_TRACED_MARKERS // 2)


def _drawn_subjects(subjects: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whole subjects, evenly spaced through the classes, up to about `MOST_SAMPLES` rows."""
    ordered = pd.unique(subjects[np.argsort(codes, kind="stable")])
    n_kept = max(len(np.unique(codes)), len(ordered) * MOST_SAMPLES // len(subjects))
    kept = ordered[np.linspace(0, len(ordered) - 1, min(n_kept, len(ordered))).astype(int)]
    rows = np.flatnonzero(np.isin(subjects, kept))
    return rows[:: 1 + len(rows) // (MOST_SAMPLES + FEW_SAMPLES)]


def _long(markers: Markers, points: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    labels = markers.features["label"].iloc[: _n_panels(markers)]
    return pd.concat(
        points.assign(label=label, abundance=own)
        for label, own in zip(labels, values.T, strict=False)
    )


def _abundance_axis(markers: Markers, rows: pd.DataFrame) -> tuple[Spec, Spec]:
    """The encoding, and the transform that draws a zero one step under a logarithmic scale."""
    scale, labels = abundance_scale(markers, rows["abundance"])
    drawn = "datum.abundance"
    if scale:
        zero = scale["domain"][0] / 10
        scale["domain"], drawn = [zero, scale["domain"][1]], f"datum.abundance || {zero}"
        labels["labelExpr"] = f"datum.value < {2 * zero} ? '0' : {labels['labelExpr']}"
        labels |= {"values": [zero, *labels["values"]], "minExtent": 52}
    y = quantity("drawn", markers.scale.measure.capitalize(), scale=scale, axis=labels)
    return y, {"calculate": drawn, "as": "drawn"}


def _caption(markers: Markers, subjects: np.ndarray, drawn: np.ndarray) -> str:
    n_drawn, n_subjects = len(np.unique(subjects[drawn])), len(np.unique(subjects))
    text = (
        f"For {first_of(_n_panels(markers), len(markers.features))}. Each thin line is one "
        f"{quoted(markers.study.design.names['groups'])}"
    )
    if n_drawn < n_subjects:
        text += f"; {n_drawn:,} of the {n_subjects:,} are drawn"
    return f"{text}."


def _trajectories(
    markers: Markers, codes: np.ndarray, medians: pd.DataFrame, run: SelectionRun
) -> Figure:
    study, values = markers.study, markers.dense(slice(_n_panels(markers)))
    outcome, subjects = study.outcome, study.design.units
    times = sample_times(run, study)
    names, colour = presentation_of(run.outcome).band_legend(outcome.values, codes)
    groups, drawn = np.array(names, object), _drawn_subjects(subjects, codes)
    points = pd.DataFrame({"sample": study.sample_ids, "subject": subjects + 1, "time": times})
    rows = _long(markers, points.assign(group=groups[codes]).iloc[drawn], values[drawn])
    scale, axis = {"zero": False, "nice": False}, {"tickCount": 5, "grid": False}
    x = quantity("time", run.adjusted.time, scale=scale, axis=axis)
    caption, subject = _caption(markers, subjects, drawn), {"detail": {"field": "subject"}}
    few = len(drawn) <= FEW_SAMPLES
    marks: list[tuple[Spec, str | None, Spec]]
    if varies_within(codes, subjects):
        marks = [
            (_THIN | {"color": GREY, "opacity": 0.8 if few else 0.3}, None, subject),
            ({"type": "point", "size": 16 if few else 8}, None, {"color": colour}),
        ]
    else:
        code, at = (medians.index.get_level_values(level) for level in (0, 1))
        middles = pd.DataFrame({"time": at, "group": groups[code]})
        rows = pd.concat([rows, _long(markers, middles, medians.to_numpy())])
        thin = _THIN | {"opacity": 0.35 if few else 0.14}
        marks = [
            (thin, "datum.subject", subject | {"color": colour}),
            ({"type": "point", "size": 5, "opacity": 0.3}, "datum.subject", {"color": colour}),
            ({"type": "line", "strokeWidth": 3}, "!datum.subject", {"color": colour}),
        ]
        caption += " Thick lines are the medians of all the samples, in successive periods."
    y, floor = _abundance_axis(markers, rows)
    layers = [layer(mark, where, x=x, y=y, **more) for mark, where, more in marks]
    return Figure(
        "trajectories",
        "Each subject over time",
        feature_panels({"layer": layers}, [floor], shared_axis=True),
        rows.assign(abundance=rounded(rows[["abundance"]], 3)["abundance"].to_numpy()),
        caption,
        hover={"sample": "Sample", "time": run.adjusted.time or "", "group": outcome.name}
        | {"abundance": markers.scale.measure.capitalize()},
        formats={"abundance": markers.scale.number_format},
    )


def _pairs(markers: Markers, means: pd.DataFrame) -> Figure:
    study = markers.study
    classes = list(study.outcome.classes)
    subjects, codes = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    drawn = _drawn_subjects(subjects, codes)
    points = pd.DataFrame({"subject": subjects + 1, "group": np.array(classes, object)[codes]})
    rows = _long(markers, points.iloc[drawn], means.to_numpy()[drawn])
    y, floor = _abundance_axis(markers, rows)
    axis = {"labelAngle": -35 if len("".join(classes)) > 28 else 0}
    x = category("group", study.outcome.name, scale={"domain": classes, "padding": 0.35}, axis=axis)
    colour = colours("group", classes, legend=None)
    layers = [
        layer(_THIN | {"color": GREY, "opacity": 0.7}, x=x, y=y, detail={"field": "subject"}),
        layer({"type": "point", "size": 22, "opacity": 0.75}, x=x, y=y, color=colour),
    ]
    caption = _caption(markers, subjects, drawn)
    if len(subjects) < len(study.rows):
        caption += " A dot is the mean of its samples in that class."
    return Figure(
        "pairs",
        "Each subject in each class",
        feature_panels({"layer": layers}, [floor], shared_axis=True),
        rounded(rows, 3),
        caption,
        hover={"group": study.outcome.name, "abundance": markers.scale.measure.capitalize()},
        formats={"abundance": markers.scale.number_format},
    )
