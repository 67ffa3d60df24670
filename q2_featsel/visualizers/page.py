"""Write sections as a page that works offline."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import jinja2

from q2_featsel import __version__
from q2_featsel.visualizers.downloads import json_bytes, plain, plain_rows, tsv_bytes
from q2_featsel.visualizers.figures.theme import THEME
from q2_featsel.visualizers.parts import Figure, File, Section, Table
from q2_featsel.visualizers.size import share_room

ASSETS = Path(__file__).parent / "assets"
TEMPLATE = "page.html"


def write_page(
    output_dir: str | Path, title: str, sections: Sequence[Section], subtitle: str = ""
) -> None:
    """Write index.html, its scripts under assets/, and its downloads under data/."""
    folder = Path(output_dir)
    _copy_assets(folder / "assets")
    (folder / "data").mkdir(exist_ok=True)

    sections = [section for section in sections if section.parts]
    parts = [
        p for section in sections for p in section.parts if isinstance(p, Figure | Table | File)
    ]
    if len({part.name for part in parts}) < len(parts):
        raise ValueError(f"Two parts of one page share a name: {[part.name for part in parts]}.")
    kept, files = share_room(parts)
    for name, file in files.items():
        (folder / "data" / f"{name}.{file.extension}").write_bytes(file.content)
    contents = {
        part.name: _publish(
            replace(part, data=part.data.iloc[: kept.get(part.name)]), folder / "data"
        )
        for part in parts
        if not isinstance(part, File)
    }

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["with_code"] = _with_code
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    html = templates.get_template(TEMPLATE).render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        contents={"theme": THEME, "parts": contents},
        files=files,
        version=__version__,
    )
    (folder / "index.html").write_text(html, encoding="utf-8")


def _with_code(text: str) -> str:
    """Escaped HTML. Notes also go to the command line, so they name parameters in backticks."""
    return re.sub(r"`([a-z][a-z0-9_ =-]*)`", r"<code>\1</code>", escape(text))


def _copy_assets(target: Path) -> None:
    # Not copytree: from a read-only install it would make folders that cannot be cleaned up.
    for source in ASSETS.rglob("*.*"):
        if source.name != TEMPLATE:
            copy = target / source.relative_to(ASSETS)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)


def _publish(part: Figure | Table, folder: Path) -> dict[str, Any]:
    """Write a part's downloads, and return what the page's script needs to draw it."""
    columns, rows = [str(name) for name in part.data.columns], plain_rows(part.data)
    (folder / f"{part.name}.tsv").write_bytes(tsv_bytes(part.data))
    content: dict[str, Any] = {"columns": columns, "rows": rows, "pick": part.pick}
    if isinstance(part, Table):
        (folder / f"{part.name}.json").write_bytes(json_bytes(part.data))
        headings = part.headings or {name: name for name in columns}
        return content | {
            "formats": [part.formats.get(name) for name in columns],
            "quiet": [name in part.quiet for name in columns],
            "headings": [(columns.index(name), words) for name, words in headings.items()],
            "intervals": [
                list(map(columns.index, part.intervals.get(name, ()))) for name in columns
            ],
            "foldedRows": part.folded_rows,
            "follows": part.follows,
        }
    hover = part.hover or {name: name.replace("_", " ").capitalize() for name in columns}
    return content | {
        "spec": plain(part.spec),
        "hover": [
            (name, *((label, None) if isinstance(label, str) else label), part.formats.get(name))
            for name, label in hover.items()
        ],
        "firstPick": part.first_pick,
    }
