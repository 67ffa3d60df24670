"""What every kind of outcome must tell the pages: its wording and its figures."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from q2_featsel.study.outcomes.kinds import classes_by_kind
from q2_featsel.study.record import OutcomeRecord
from q2_featsel.visualizers import outcomes
from q2_featsel.visualizers.parts import Hover, Part, Spec
from q2_featsel.visualizers.signature import Markers
from q2_featsel.wording import quoted


class Presentation(ABC):
    """A feature's side is the class in which it is highest, or whether it rises or falls."""

    # That of the `Outcome` which it presents.
    kind: ClassVar[str]
    # The column of the details that gives each feature's side.
    side_column: ClassVar[str]
    # What the unadjusted `differences` are called, as a title and in a methods paragraph.
    differences_title: ClassVar[str]
    differences_name: ClassVar[str]

    def __init__(self, outcome: OutcomeRecord) -> None:
        self.name, self.quoted_name = outcome.name, quoted(outcome.name)
        self.classes, self.class_sizes = outcome.classes, outcome.class_sizes

    def subject(self) -> str:
        """To stand under a page's title."""
        return self.quoted_name

    @abstractmethod
    def description(self) -> str:
        """For the facts that a result rests on."""

    @abstractmethod
    def methods_description(self) -> str:
        """To stand in brackets after the name, in a methods paragraph."""

    def advice(self) -> list[str]:
        """What else to try when nothing was selected."""
        return []

    @abstractmethod
    def comparisons(self) -> dict[str | None, str]:
        """What each effect compares, by the outcome's `effect_labels`."""

    @abstractmethod
    def effects_basis(self) -> str:
        """To follow "Effects are"."""

    def effect_unit(self) -> str:
        """To follow the size of an effect, where that needs a unit."""
        return ""

    @abstractmethod
    def side_heading(self) -> str: ...

    @abstractmethod
    def side_names(self) -> dict[str, str]:
        """What a legend calls each value of the `side_column`, in order."""

    @abstractmethod
    def side_colours(self, title: str) -> Spec:
        """Colour by the column `side`. The legend has this title, if its names need one."""

    def about_colours(self) -> str:
        """For the caption of the effects, after the sentence on their intervals."""
        return ""

    @abstractmethod
    def side_phrases(self, features: pd.DataFrame) -> pd.Series:
        """To follow each feature's name in a sentence. Blank where it has no clear side."""

    def sides(self, features: pd.DataFrame) -> pd.Series:
        recorded = features[self.side_column].astype(object)
        return recorded.map(self.side_names().get, na_action="ignore")

    @abstractmethod
    def prevalence_columns(self) -> list[str]:
        """Those of the details."""

    @abstractmethod
    def prevalence_panel(
        self, features: pd.DataFrame, x: Spec
    ) -> tuple[dict[str, Any], list[Spec], Hover]:
        """Beside the effects: more columns for their rows, the layers, and what hovering shows."""

    @abstractmethod
    def band_name(self) -> str:
        """A band is one of the outcome's `levels`. This follows "in each"."""

    @abstractmethod
    def band_legend(self, values: np.ndarray, bands: np.ndarray) -> tuple[list[str], Spec]:
        """The bands' names, and their colours by the column `group`."""

    @abstractmethod
    def tie_heading(self, column: str) -> str:
        """For one of a `CovariateTie`'s columns."""

    @abstractmethod
    def about_ties(self) -> str:
        """What the cells of the covariates' table hold."""

    @abstractmethod
    def differences(self, markers: Markers, adjusted: str) -> list[Part]:
        """The markers as observed. `adjusted` is what the selection allowed for, unlike these."""

    def sample_figures(self, markers: Markers) -> list[Part]:
        """Any figures with a mark for each sample."""
        return []


@cache
def presentations() -> dict[str, type[Presentation]]:
    return classes_by_kind(outcomes)


def presentation_of(outcome: OutcomeRecord) -> Presentation:
    return presentations()[outcome.kind](outcome)
