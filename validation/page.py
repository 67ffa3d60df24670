"""Writing measured tables into the manual."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def publish(
    page: str, name: str, header: Sequence[str], rows: Sequence[Sequence[object]], remark: str = ""
) -> None:
    """Print a table, and put it between the two `<!-- name -->` comments of docs/PAGE.md."""
    lines = [header, ["---"] * len(header), *rows] if rows else []
    table = "\n".join(f"|{'|'.join(map(str, line))}|" for line in lines)
    text = f"{table}\n\n{textwrap.fill(remark, 100)}".strip()
    print(f"\n{text}")
    path, mark = DOCS / f"{page}.md", f"<!-- {name} -->"
    content, found = re.subn(
        f"(?s){mark}.*{mark}", lambda _: f"{mark}\n{text}\n\n{mark}", path.read_text("utf-8")
    )
    assert found, f"{path} has no place for {name}"
    path.write_text(content, "utf-8")
