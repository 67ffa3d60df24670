"""Rows of results, and the Markdown tables made of them."""

import operator
from dataclasses import dataclass

HEADER = ("Job", "Table", "Ours", "Beside", "Result", "Floor", "Goal", "Check")
SENSES = {"≥": operator.ge, "≤": operator.le}


@dataclass(frozen=True)
class Target:
    floor: float
    goal: float | None = None
    unit: str = "×"
    sense: str = "≥"

    def judge(self, figure):
        """The floor's and the goal's cells."""
        return [
            "" if limit is None else f"{self.sense} {limit:g}{self.unit}{self._mark(figure, limit)}"
            for limit in (self.floor, self.goal)
        ]

    def holds(self, figure, limit=None):
        return SENSES[self.sense](figure, self.floor if limit is None else limit)

    def _mark(self, figure, limit):
        if figure is None:
            return ""
        return ": met" if self.holds(figure, limit) else ": **missed**"


def at_most(limit, unit):
    return Target(limit, unit=unit, sense="≤")


@dataclass(frozen=True)
class Check:
    passed: bool = True
    text: str = ""

    def __str__(self):
        return self.text if self.passed else f"**FAILED**: {self.text}"


@dataclass(frozen=True)
class Row:
    job: str
    table: str
    ours: str = ""
    beside: str = ""
    figure: float | None = None
    target: Target | None = None
    check: Check = Check()

    @property
    def missed(self):
        return bool(self.target) and self.figure is not None and not self.target.holds(self.figure)

    def cells(self):
        unit = self.target.unit if self.target else "×"
        result = "" if self.figure is None else rounded(self.figure) + unit
        limits = self.target.judge(self.figure) if self.target else ["", ""]
        return [self.job, self.table, self.ours, self.beside, result, *limits, str(self.check)]


def rounded(number):
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def seconds(number):
    return f"{rounded(number)} s"


def markdown(rows):
    """Columns that no row fills are left out."""
    lines = [row.cells() for row in rows]
    used = [index for index in range(len(HEADER)) if any(line[index] for line in lines)]
    lines = [HEADER, ["---"] * len(HEADER), *lines]
    return "\n".join(f"| {' | '.join(line[index] for index in used)} |" for line in lines)
