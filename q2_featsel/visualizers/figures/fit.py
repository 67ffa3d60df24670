"""For each metric, the figure that sets held-out predictions against the truth."""

from abc import ABC, abstractmethod
from dataclasses import replace

import pandas as pd

from q2_featsel.evaluation.names import SIGNATURE
from q2_featsel.evaluation.scores import Scores
from q2_featsel.visualizers.figures.charts import colours, guide, layer, quantity
from q2_featsel.visualizers.figures.clinical import by_samples, class_menu
from q2_featsel.visualizers.figures.theme import BLUE, GREEN, GREY, ORANGE, PALETTE
from q2_featsel.visualizers.parts import Figure, Spec
from q2_featsel.visualizers.text.performance import model_label
from q2_featsel.wording import count, quoted

# The artifact has every sample; a page stays small.
MOST_SAMPLES_SHOWN = 2_000
_COLOURS = {
    "Signature": ORANGE,
    "All features": BLUE,
    "Covariates alone": GREEN,
    "Signature + covariates": PALETTE[3],
    "Permuted labels": GREY,
    "Signature, test table": PALETTE[8],
    "All features, test table": PALETTE[5],
}


class Fit(ABC):
    # What the page of `predict` adds about the score.
    remark = ""

    @abstractmethod
    def figure(self, scores: Scores) -> Figure:
        """From cross-validation, and any test table."""

    @abstractmethod
    def of_new_samples(self, scores: Scores, scored_as: str) -> list[Figure]:
        """From a shipped model's predictions, if they allow one."""


class RocCurves(Fit):
    def figure(self, scores: Scores) -> Figure:
        rows, colour = by_model(scores.roc.rename(columns={"class": "positive"}))
        rows["point"] = rows.groupby(["model", "positive"]).cumcount()
        x = quantity("fpr", "False positive rate", scale={"domain": [0, 1]})
        y = quantity("tpr", "True positive rate", scale={"domain": [0, 1]})
        shared = {"x": x, "y": y, "color": colour, "order": quantity("point")}
        layers = [
            guide(x=0, y=0, x2=1, y2=1),
            layer({"type": "line", "strokeWidth": 1.5}, "datum.model != 'Signature'", **shared),
            layer({"type": "line", "strokeWidth": 2.5}, "datum.model == 'Signature'", **shared),
        ]
        return Figure(
            "performance-roc",
            "ROC curves",
            {"width": 340, "height": 340, "layer": layers},
            rows,
            f"Each is the mean of the held-out folds’ curves. {self._positive(scores)}",
            hover={"model": "Model", "fpr": "False positives", "tpr": "True positives"},
            pick=class_menu(scores),
        )

    def of_new_samples(self, scores: Scores, scored_as: str) -> list[Figure]:
        if scores.roc.empty:
            return []
        figure = self.figure(replace(scores, roc=scores.roc[scores.roc["model"] == SIGNATURE]))
        return [replace(figure, title="ROC curve", caption=self._positive(scores))]

    def _positive(self, scores: Scores) -> str:
        classes = scores.record.outcome.classes
        return f"Positive is {quoted(classes[1])}." if len(classes) == 2 else "Pick the class."


class Scatter(Fit):
    remark = " R² is the share of the training mean’s squared error that is removed."

    def figure(self, scores: Scores) -> Figure:
        first = scores.predictions[scores.predictions["repeat"] == 1]
        rows, colour = by_samples(first[["id", "observed", "predicted", "protocol"]])
        values, name = rows[["observed", "predicted"]].to_numpy(), scores.record.outcome.name
        low, high = float(values.min()), float(values.max())
        scale = {"domain": [low, high], "zero": False, "nice": True}
        points = layer(
            {"type": "point", "opacity": 0.7, "size": 45 if len(rows) < 500 else 15},
            x=quantity("observed", f"Observed {name}", scale=scale),
            y=quantity("predicted", f"Predicted {name}", scale=scale),
            color=colour,
        )
        diagonal = guide(x=low, y=low, x2=high, y2=high)
        sources = ", from the signature and the covariates" if scores.record.adjusted_for else ""
        return Figure(
            "performance-predictions",
            "Held-out predictions",
            {"width": 300, "height": 300, "layer": [diagonal, points]},
            rows,
            f"Each sample as predicted when its fold was held out{sources}.",
            hover={"id": "Sample", "observed": "Observed", "predicted": "Predicted"},
        )

    def of_new_samples(self, scores: Scores, scored_as: str) -> list[Figure]:
        points = scores.predictions.iloc[:: 1 + len(scores.predictions) // MOST_SAMPLES_SHOWN]
        caption = f"{count(len(points), 'sample')}{scored_as}."
        figure = self.figure(replace(scores, predictions=points))
        return [replace(figure, title="Predicted against observed", caption=caption)]


FITS: dict[str, Fit] = {"auc": RocCurves(), "r2": Scatter()}


def by_model(rows: pd.DataFrame) -> tuple[pd.DataFrame, Spec]:
    """The rows with their models' labels, and the colour of those."""
    labels = [model_label(*names) for names in zip(rows["protocol"], rows["model"], strict=True)]
    names = list(dict.fromkeys(labels))
    colour = colours("model", names, [_COLOURS[name] for name in names])
    return rows.assign(model=labels).drop(columns="protocol"), colour
