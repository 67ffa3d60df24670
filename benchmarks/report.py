"""Rows of results, and the Markdown tables made of them."""

import operator
from dataclasses import dataclass

HEADER = ("Job", "Table", "Ours", "Beside", "Result")
SENSES = {"≥": operator.ge, "≤": operator.le}


@dataclass(frozen=True)
class Target:
    floor: float
    goal: float | None = None
    unit: str = "×"
    sense: str = "≥"

    def holds(self, figure, limit=None):
        return SENSES[self.sense](figure, self.floor if limit is None else limit)

    def verdict(self, figure):
        limits = {"floor": self.floor, "goal": self.goal}
        return ", ".join(
            f"{name} {self.sense} {limit:g} {'met' if self.holds(figure, limit) else 'MISSED'}"
            for name, limit in limits.items()
            if limit is not None
        )


def at_most(limit, unit):
    return Target(limit, unit=unit, sense="≤")


@dataclass(frozen=True)
class Check:
    passed: bool = True
    text: str = ""

    def __str__(self):
        return self.text if self.passed else f"FAILED: {self.text}"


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
        return [self.job, self.table, self.ours, self.beside, result]

    def __str__(self):
        """For the console, which also gets the floors and the checks."""
        verdict = self.target and self.figure is not None and self.target.verdict(self.figure)
        return "; ".join(filter(None, [*self.cells(), verdict, str(self.check)]))


def rounded(number):
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def seconds(number):
    return f"{rounded(number)} s"


def markdown(rows):
    """Columns that no row fills are left out, and a table is named where it changes."""
    lines = [row.cells() for row in rows]
    for line, above in zip(lines[1:], rows, strict=False):
        line[1] = "" if line[1] == above.table else line[1]
    used = [index for index in range(len(HEADER)) if any(line[index] for line in lines)]
    lines = [HEADER, ["---"] * len(HEADER), *lines]
    return "\n".join(f"|{'|'.join(line[index] for index in used)}|" for line in lines)
