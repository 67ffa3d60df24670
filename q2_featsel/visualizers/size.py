"""Keeps a page small enough to send, by sharing out the room that its figures leave."""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from q2_featsel.visualizers.downloads import json_bytes, plain_rows, tsv_bytes
from q2_featsel.visualizers.parts import Figure, File, Table

# 5 MB, less the scripts and the text, and a margin for the estimates.
DATA_BYTES = 3_650_000
FEWEST_ROWS = 20
_FILE_CLAIM = 5  # beside a table's: a file holds many more rows in the same room
_SAMPLED_ROWS = 100
_FILE_DIGITS = 4
_COMPRESSION = 3.5  # what gzip makes of such tables


@dataclass(frozen=True)
class Packed:
    content: bytes
    extension: str
    n_rows: int


def share_room(parts: Sequence[Figure | Table | File]) -> tuple[dict[str, int], dict[str, Packed]]:
    """By name: how many rows each table keeps of those that may be cut, and each file."""
    needs = {part.name: _size(part) for part in parts}
    flexible = [part for part in parts if not isinstance(part, Figure) and part.n_rows is not None]
    room = DATA_BYTES - sum(needs[part.name] for part in parts if part not in flexible)
    kept, files = {}, {}
    # What a modest part does not need is left for the larger ones.
    claims = {part.name: _FILE_CLAIM if isinstance(part, File) else 1 for part in flexible}
    for part in sorted(flexible, key=lambda part: needs[part.name] / claims[part.name]):
        share, need = room / sum(claims.values()) * claims.pop(part.name), needs[part.name]
        if isinstance(part, File):
            files[part.name] = _pack(part.data, share)
            room -= len(files[part.name].content)
        else:
            kept[part.name] = max(FEWEST_ROWS, int(len(part.data) * share / max(need, 1)))
            room -= need * min(1, kept[part.name] / max(len(part.data), 1))
    return kept, files


def _size(part: Figure | Table | File) -> float:
    """Estimated from some rows. A file's is the least that it can take."""
    sample = part.data.iloc[:: 1 + len(part.data) // _SAMPLED_ROWS]
    if isinstance(part, File):
        size = len(tsv_bytes(sample, _FILE_DIGITS)) / _COMPRESSION
    else:
        size = len(tsv_bytes(sample)) + len(json.dumps(plain_rows(sample)))
        size += len(json_bytes(sample)) if isinstance(part, Table) else 0
    return size * len(part.data) / max(len(sample), 1)


def _pack(data: pd.DataFrame, room: float) -> Packed:
    text, n_rows = tsv_bytes(data, _FILE_DIGITS), len(data)
    if len(text) <= room:
        return Packed(text, "tsv", n_rows)
    while len(content := gzip.compress(text, 4, mtime=0)) > room and n_rows > FEWEST_ROWS:
        n_rows = max(FEWEST_ROWS, int(0.97 * n_rows * room / len(content)))
        text = tsv_bytes(data.iloc[:n_rows], _FILE_DIGITS)
    return Packed(content, "tsv.gz", n_rows)
