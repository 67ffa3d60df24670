"""What a result rests on: the outcome, the samples, and what was adjusted for.

The fields' names are the keys of `run.json`.
"""

from dataclasses import dataclass, field

from q2_featsel.wording import count, listed, quoted


@dataclass(frozen=True)
class OutcomeRecord:
    name: str
    # "classes", "number" or "ranks".
    kind: str
    # The reference first. Empty for a number.
    classes: list[str]
    class_sizes: list[int]


@dataclass(frozen=True)
class Loss:
    """How the samples left out for one reason divide among the classes, or the cohorts."""

    reason: str
    column: str
    counts: dict[str, int]
    # The values that no sample has any more.
    gone: list[str]


@dataclass(frozen=True)
class SampleRecord:
    used: int
    # For each reason, the samples' ids.
    left_out: dict[str, list[str]]
    losses: list[Loss] = field(default_factory=list)
    # One for each sample that was used. An evaluation does not list them.
    ids: list[str] | None = None
    groups: list[int] | None = None
    times: list[float] | None = None
    cohorts: list[str] | None = None

    def left_out_sentences(self) -> list[str]:
        """One for each reason, with the counts by class and by cohort."""
        sentences = []
        for reason, ids in self.left_out.items():
            shares = [_shares(loss) for loss in self.losses if loss.reason == reason]
            detail = f" ({'; '.join(shares)})" * bool(shares)
            sentences.append(f"{reason}: {count(len(ids), 'sample')}{detail}.")
        return sentences


def _shares(loss: Loss) -> str:
    shares = [f"{'all ' * (name in loss.gone)}{n:,} of {name}" for name, n in loss.counts.items()]
    return f"by {quoted(loss.column)}, {listed(shares, 12)}"


@dataclass(frozen=True)
class DepthRecord:
    corrected: bool = False
    summary: str = "Sequencing depth was not examined."
    # Depth goes with the outcome, and could not be corrected.
    suspect: bool = False
    p_value: float | None = None
    reads_kept: float | None = None
    median_depth: float | None = None


@dataclass(frozen=True)
class LevelRecord:
    """Which rows of a nested table were used."""

    used: str
    n_rows: int
    n_set_aside: int
    summary: str


@dataclass(frozen=True)
class Adjustments:
    """Columns are given by their names."""

    groups: str | None
    n_groups: int | None
    time: str | None
    # The cohorts' column is among them.
    covariates: list[str]
    depth: DepthRecord = DepthRecord()
    cohorts: str | None = None
    level: LevelRecord | None = None


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    outcome: OutcomeRecord
    samples: SampleRecord
    adjusted: Adjustments
    notes: list[str]
    # Equal for runs on the same values, labels and design. Format 1 has none.
    fingerprint: str | None = None

    def notices(self) -> list[str]:
        """What a user must know about the run, even one who opens no page."""
        level, depth = self.adjusted.level, self.adjusted.depth
        return [
            *(f"Left out. {sentence}" for sentence in self.samples.left_out_sentences()),
            *([level.summary] if level else []),
            *([depth.summary] if depth.corrected or depth.suspect else []),
            *self.notes,
        ]
