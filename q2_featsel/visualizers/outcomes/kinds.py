"""The presentation of each kind of outcome."""

from q2_featsel.study.outcomes.kinds import classes_by_kind
from q2_featsel.study.record import OutcomeRecord
from q2_featsel.visualizers import outcomes
from q2_featsel.visualizers.outcomes.base import Presentation

PRESENTATIONS: dict[str, type[Presentation]] = classes_by_kind(outcomes)


def presentation_of(outcome: OutcomeRecord) -> Presentation:
    return PRESENTATIONS[outcome.kind](outcome)
