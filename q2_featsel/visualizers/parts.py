"""The parts that every page is made of. They are plain values, so pages can share sections."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

Spec = dict[str, Any]
# Column -> its label, or (a label, the column whose cell ends it).
Hover = Mapping[str, str | tuple[str, str]]

_FIELD_NAME = re.compile(r"[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["body", "answer", "caution", "aside"] = "body"


@dataclass(frozen=True)
class Notes:
    """A list with bullets."""

    items: Sequence[str]


@dataclass(frozen=True)
class Links:
    """Each link's text, and the relative address of the page that it opens."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class Facts:
    """Names with their values: as rows, or as a strip of large key figures."""

    items: Mapping[str, str]
    style: Literal["rows", "tiles"] = "rows"


@dataclass(frozen=True)
class Methods:
    """Text for a paper and the works that it cites by number, with a button that copies both."""

    paragraphs: Sequence[str]
    references: Sequence[str]


@dataclass(frozen=True, eq=False)
class File:
    """A link to a TSV of data that are too many to hold in the page.

    It is compressed, or cut short, to keep the page small. `data` are the first of `n_rows`.
    """

    name: str
    title: str
    data: pd.DataFrame
    n_rows: int


@dataclass(frozen=True, eq=False)
class Figure:
    """A Vega-Lite chart of `data`, with SVG, PNG and TSV downloads called `name`.

    The spec needs neither `data` nor `width`. Users' text belongs in the cells of `data`, in
    `title` strings and in scale domains; Vega would read it as code in a field name or expression.
    """

    name: str
    title: str
    spec: Spec
    data: pd.DataFrame
    caption: str = ""
    hover: Hover | None = None  # by default every column
    pick: str | None = None  # a column: the reader picks one of its values, and sees those rows
    first_pick: str | None = None  # by default the first row's
    formats: Mapping[str, str] = field(default_factory=dict)  # for hovering, as in a Table

    def __post_init__(self) -> None:
        unsafe = [name for name in self.data.columns if not _FIELD_NAME.fullmatch(str(name))]
        if unsafe:
            raise ValueError(f"A figure's columns need fixed snake_case names, not {unsafe}.")


@dataclass(frozen=True, eq=False)
class Table:
    """A table to sort and search, with TSV and JSON downloads called `name`.

    The column names are the headings and may be any text. The index is not shown. The downloads
    hold the rows that the reader's search and choice leave.
    """

    name: str
    title: str
    data: pd.DataFrame
    caption: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)  # column -> d3 format, as ".3f"
    quiet: Sequence[str] = ()  # columns of long text, set small and last in the row
    folded_rows: int = 15
    pick: str | None = None  # a column: the reader may keep the rows with one of its values
    follows: str | None = None  # the figure whose menu makes that choice
    # The columns to show, in order, with their headings. The downloads keep all, by their names.
    headings: Mapping[str, str] | None = None
    intervals: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # column -> its ends
    # If set, `data` are the first of so many rows, and may be cut short to keep the page small.
    n_rows: int | None = None


Part = Paragraph | Notes | Links | Facts | Methods | File | Figure | Table


@dataclass(frozen=True)
class Section:
    """Parts under a heading. With an empty title it has no heading and no link in the contents."""

    title: str
    parts: Sequence[Part]
