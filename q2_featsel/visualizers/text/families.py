"""For each family of models, the words in which pages describe it and its predictions."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from q2_featsel.model import families
from q2_featsel.model.signature import SignatureModel
from q2_featsel.wording import count, listed, quoted


class FamilyText(ABC):
    # For a table of predictions: the format of its numbers, and what its caption adds.
    number_format: ClassVar[str] = ".4~r"
    remark: ClassVar[str] = ""
    # Set where the true outcome is scored in other units than those of the predictions.
    scored_as: ClassVar[str] = ""

    def __init__(self, model: SignatureModel) -> None:
        self.name, self.classes = model.outcome.name, model.outcome.classes
        self.model = model

    @abstractmethod
    def outcome(self) -> str:
        """What kind of thing is predicted."""

    @abstractmethod
    def score_unit(self) -> str: ...

    @abstractmethod
    def last_step(self) -> dict[str, str]:
        """The step of the formula that turns the score into a prediction."""

    @abstractmethod
    def levels(self) -> list[str]:
        """The sets of training samples in which a feature's prevalence is known."""

    @abstractmethod
    def predictions_sentence(self, samples: pd.DataFrame) -> str: ...

    @abstractmethod
    def histogram_axis(self) -> str: ...

    def sides(self) -> list[str]:
        """What a positive weight does, and a negative one."""
        return ["Raises the score", "Lowers the score"]


class NumberText(FamilyText):
    def outcome(self) -> str:
        return "a number"

    def score_unit(self) -> str:
        return self.name

    def last_step(self) -> dict[str, str]:
        return {"Prediction": f"The score, in the units of {quoted(self.name)}."}

    def levels(self) -> list[str]:
        return ["lowest third", "middle third", "highest third"]

    def predictions_sentence(self, samples: pd.DataFrame) -> str:
        values, who = samples["prediction"], count(len(samples), "sample")
        ends = dict.fromkeys(f"{end:.4g}" for end in (values.min(), values.max()))
        return f"For {who}, the predicted {quoted(self.name)} is {' to '.join(ends)}."

    def histogram_axis(self) -> str:
        return f"Predicted {self.name}"


class RanksText(NumberText):
    scored_as = ", as ranks among the training samples"

    def outcome(self) -> str:
        return "a number, by its ranks"

    def score_unit(self) -> str:
        return "Rank"

    def last_step(self) -> dict[str, str]:
        step = "The score is a rank from 0 to 1; the training quantile at that rank."
        return {"Prediction": step}


class ClassesText(FamilyText):
    number_format = ".3f"
    remark = " Probabilities hold where the classes are as common as they were in training."

    def outcome(self) -> str:
        sizes = zip(self.classes, self.model.outcome.class_sizes, strict=True)
        return listed(f"{label} ({size:,})" for label, size in sizes)

    def score_unit(self) -> str:
        return "Log odds"

    def last_step(self) -> dict[str, str]:
        return {"Probability of a class": "exp(its score) / Σ exp(each class’s score)"}

    def levels(self) -> list[str]:
        return self.classes

    def predictions_sentence(self, samples: pd.DataFrame) -> str:
        counts = samples["prediction"].value_counts()
        tally = [f"{quoted(label)} for {n:,}" for label, n in counts.items()]
        return f"Of {count(len(samples), 'sample')}, the likeliest class is {listed(tally, 6)}."

    def histogram_axis(self) -> str:
        return "Probability of the likeliest class"


class TwoClassesText(ClassesText):
    def last_step(self) -> dict[str, str]:
        return {f"Probability of {quoted(self.classes[1])}": "1 / (1 + exp(−score))"}

    def predictions_sentence(self, samples: pd.DataFrame) -> str:
        text = super().predictions_sentence(samples)
        if self.model.threshold is None:
            return text
        called = count((samples["above_threshold"] == "yes").sum(), "is", "are")
        return f"{text} At 90% specificity, {called} called {quoted(self.classes[1])}."

    def histogram_axis(self) -> str:
        return f"Probability of {self.classes[1]}"

    def sides(self) -> list[str]:
        return [f"Toward {label}" for label in self.classes[::-1]]


_TEXTS: dict[type[families.Family], type[FamilyText]] = {
    families.Normal: NumberText,
    families.NormalRanks: RanksText,
    families.Multinomial: ClassesText,
    families.Binomial: TwoClassesText,
}


def family_text(model: SignatureModel) -> FamilyText:
    return _TEXTS[type(model.family)](model)
