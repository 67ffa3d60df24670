"""What a result rests on: the outcome, the samples, and what was adjusted for.

The fields' names are the keys of `run.json`.
"""

from dataclasses import dataclass, field, replace

from q2_featsel.wording import count, listed, quoted

LEVEL_HINT = "`level` chooses other rows."
_DETECTION_LIMIT = "The detection limit, read from each sample's smallest values,"


@dataclass(frozen=True)
class OutcomeRecord:
    name: str
    # "classes", "number" or "ranks".
    kind: str
    # The reference first. Empty for a number.
    classes: list[str]
    class_sizes: list[int]

    def reference_notice(self) -> list[str]:
        if not self.classes:
            return []
        return [
            f"The reference class of {quoted(self.name)} is {quoted(self.classes[0])}: positive "
            "means higher outside it. To choose another, name it first in `classes`."
        ]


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
            detail = f" ({'; '.join(shares)})" if shares else ""
            sentences.append(f"{reason}: {count(len(ids), 'sample')}{detail}.")
        return sentences


def _shares(loss: Loss) -> str:
    shares = [
        f"all {n:,} of {name}" if name in loss.gone else f"{n:,} of {name}"
        for name, n in loss.counts.items()
    ]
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
    # The smallest count of the table, which was applied again after subsampling.
    floor: int | None = None
    # For a table without read counts: the share of its non-zero values that became zero.
    values_censored: float | None = None

    @classmethod
    def unmeasured(cls) -> "DepthRecord":
        return cls(
            summary="This table shows neither read counts nor detection limits, so sequencing "
            "depth was not corrected."
        )

    @classmethod
    def unchanged(cls, p_value: float, counted: bool) -> "DepthRecord":
        subject = "Sequencing depth" if counted else _DETECTION_LIMIT
        summary = f"{subject} is not associated with the outcome, so nothing was changed."
        return cls(False, summary, p_value=p_value)

    @classmethod
    def subsampled(cls, p_value: float, kept: float, depth: float, floor: int) -> "DepthRecord":
        record = cls(True, p_value=p_value, reads_kept=kept, median_depth=depth, floor=floor)
        return replace(record, summary=record.methods_text())

    @classmethod
    def censored(cls, p_value: float, share: float) -> "DepthRecord":
        record = cls(True, p_value=p_value, values_censored=share)
        return replace(record, summary=record.methods_text())

    def methods_text(self) -> str:
        """What was done, for a paper; empty if nothing was."""
        if not self.corrected:
            return ""
        finding = f"was associated with the outcome (rank test, p = {self.p_value:.2g})"
        if self.values_censored is not None:
            return (
                f"{_DETECTION_LIMIT} {finding}. Before selection, values too faint for the least "
                f"sensitive samples to show were set to zero ({self.values_censored:.1%} of the "
                "non-zero values)."
            )
        floor = f" Counts under {self.floor}, the table's own smallest, were then set to zero."
        return (
            f"Sequencing depth {finding}. Before selection, deeper samples were subsampled at "
            f"random to matching depths, which kept {self.reads_kept:.0%} of the reads."
            f"{floor if (self.floor or 1) > 1 else ''}"
        )


@dataclass(frozen=True)
class NormalisationRecord:
    """How samples were made comparable for tests and effects."""

    # The features that the size factors rest on. With none, they are the totals.
    n_features: int
    # Set where the unchanged features had more reads in one class, and were subsampled.
    reads_kept: float | None = None

    def methods_text(self) -> str:
        if not self.n_features:
            return "Too few features were common to give size factors, so the totals stood in."
        return (
            "Each sample’s size factor was a robust mean of the log ratios of "
            f"{self.n_features:,} common features to their typical values. The factors were then "
            "shifted so that the commonest effect among those features was zero, which assumes "
            f"that the unchanged features are the largest set to move alike. {self.notice()}"
        ).strip()

    def notice(self) -> str:
        if self.reads_kept is None:
            return ""
        return (
            "The features that change with the outcome took reads from the rest. For tests "
            "and effects, samples were subsampled until the rest had matching depths, "
            f"which kept {self.reads_kept:.0%} of the reads."
        )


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
    # Whether tests and effects were adjusted for `time`. None without it, and in older results.
    time_adjusted: bool | None = None

    def columns(self) -> list[str]:
        """All that the effects were adjusted for."""
        drift = [self.time] if self.time and self.time_adjusted else []
        return list(dict.fromkeys([*self.covariates, *drift]))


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
            *self.outcome.reference_notice(),
            *(f"Left out. {sentence}" for sentence in self.samples.left_out_sentences()),
            *([level.summary] if level else []),
            *([depth.summary] if depth.corrected or depth.suspect else []),
            *self.notes,
        ]
