"""The error that bad input raises, and the way it quotes users' text."""

from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


def quote_some(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items and count the rest."""
    texts = [repr(str(item)) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")
