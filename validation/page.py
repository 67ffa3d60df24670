"""Writing measured tables into docs/markers.md."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "markers.md"


def publish(name, header, rows, remark=""):
    """Print a table, and put it between the page's two `<!-- name -->` comments."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    text = f"{table}\n\n{remark}".strip()
    print(f"\n{text}")
    mark = f"<!-- {name} -->"
    page, found = re.subn(
        f"(?s){mark}.*{mark}", lambda _: f"{mark}\n{text}\n\n{mark}", PAGE.read_text("utf-8")
    )
    assert found, f"{PAGE} has no place for {name}"
    PAGE.write_text(page, "utf-8")
