"""Numbers and names as they read in a sentence."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """Join with commas and a last "and". Names past `most` are only counted."""
    items = list(names)
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(name: str) -> str:
    return f"“{name}”"


def first_of(shown: int, total: int, noun: str = "selected feature") -> str:
    """Which of the features a figure holds."""
    if shown < total:
        return f"the first {shown:,} of the {count(total, noun)}"
    return f"the {noun}" if total == 1 else f"the {count(total, noun)}"
